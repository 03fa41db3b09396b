/* Remembers how texts were cut into pairs. A program prints the same few forms over and over, and
 * two texts that differ only in the letters and digits of their values are cut at the same places.
 */
#include "lutra/fields.h"
#include "lutra/simd.h"

static inline unsigned equal_bits(const char *a, const char *b) {
    return (unsigned)simde_mm_movemask_epi8(simde_mm_cmpeq_epi8(
        simde_mm_loadu_si128((const void *)a), simde_mm_loadu_si128((const void *)b)));
}

static inline unsigned bits_before(size_t length) {
    return length < 16 ? (1U << length) - 1 : 0xffff;
}

/* The length and the separators in three places nearly always tell forms apart. */
static inline size_t slot_of(const Syntax *syntax, Text text) {
    uint64_t hash = (uint64_t)syntax->serial << 8 | text.length;
    size_t last = text.length < 16 ? 0 : text.length - 16;
    for (size_t third = 1; third <= 3; third++) {
        hash =
            hash * 0x10003 + (bytes_equal(text.data + last * third / 3, syntax->separator.data[0]) &
                              bits_before(text.length));
    }
    return hash * 0x9e3779b97f4a7c15U >> (64 - PAIR_SIGNATURE_SLOT_BITS);
}

static inline bool fits(const PairSignature *signature, const Syntax *syntax, Text text) {
    if (signature->serial != syntax->serial || signature->length != text.length) {
        return false;
    }
    unsigned odd = 0;
    for (size_t at = 0; at < text.length; at += 16) {
        unsigned same = equal_bits(text.data + at, signature->text + at);
        odd |= ~(same | (alphanumeric_bits(text.data + at) & signature->free[at / 16])) &
               bits_before(text.length - at);
    }
    return !odd;
}

static __attribute__((noinline)) bool learn(PairSignature *signature, const Syntax *syntax,
                                            Text text) {
    *signature = (PairSignature){
        .stamp = signature->stamp + 1, .slot = signature->slot, .length = text.length};
    memcpy(signature->text, text.data, text.length);
    Pair pair;
    for (Text rest = pairs_in(syntax, text); next_pair(syntax, &rest, &pair);) {
        if (signature->count == PAIR_SIGNATURE_CUTS) {
            return false;
        }
        size_t value = (size_t)(pair.value.data - text.data);
        signature->cuts[signature->count++] =
            (Cut){(uint8_t)(pair.key.data - text.data), (uint8_t)pair.key.length, (uint8_t)value,
                  (uint8_t)pair.value.length};
        for (size_t at = value; at < value + pair.value.length; at++) {
            signature->free[at / 16] |=
                (uint16_t)((alphanumeric_bits(text.data + at) & 1) << at % 16);
        }
    }
    signature->serial = syntax->serial;
    return true;
}

void syntax_prepare(Syntax *syntax) {
    static uint32_t serial;
    const Text marks[] = {
        syntax->separator, syntax->sign, {(char[TEXT_PADDING]){syntax->quote}, 1}};
    syntax->serial = ++serial;
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        for (size_t at = 0; at < marks[i].length; at++) {
            syntax->serial = alphanumeric_bits(marks[i].data + at) & 1 ? 0 : syntax->serial;
        }
    }
}

VECTORISED_PUBLIC const PairSignature *signature_of_pairs(const Syntax *syntax, Text text) {
    static _Thread_local PairSignature signatures[1 << PAIR_SIGNATURE_SLOT_BITS];
    if (text.length > PAIR_SIGNATURE_BYTES || !syntax->serial) {
        return NULL;
    }
    size_t slot = slot_of(syntax, text);
    PairSignature *signature = &signatures[slot];
    signature->slot = slot;
    return fits(signature, syntax, text) || learn(signature, syntax, text) ? signature : NULL;
}
