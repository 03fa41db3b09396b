/* Most lines of a trace differ from some earlier line only in their digits. A rule that treats all
 * digits alike must then match both in the same places, so only the numbers need reading again.
 * A line's signature is the line with every digit made a zero. */
#ifndef LUTRA_SIGNATURE_H
#define LUTRA_SIGNATURE_H

#include "lutra/digits.h"
#include "store.h"

typedef uint64_t Words __attribute__((vector_size(TEXT_PADDING)));
typedef uint64_t Half __attribute__((vector_size(TEXT_PADDING / 2)));

enum { LONGEST_SIGNATURE = 256 - sizeof(Bytes), MOST_EXTRACTIONS = 64 };

/* How an extraction's cell comes from the line. Only the last can fail. */
typedef enum {
    EXTRACT_CONSTANT, /* `value` */
    EXTRACT_DIGITS,
    EXTRACT_SPAN,
    EXTRACT_SYMBOL,
    EXTRACT_DECIMAL, /* digits before a point; `value` is how many follow, and the scale */
    EXTRACT_NEGATIVE,
    EXTRACT_FLOAT, /* only digits */
    EXTRACT_STEP,  /* read by the step whose place is `value` */
} ExtractionKind;

/* A capture, by its place in the line. */
typedef struct {
    uint8_t kind, start, length;
    uint8_t target; /* or NO_FIELD */
    int32_t value;
} Extraction;

/* The signature's text follows it, and then what its user remembers of it. */
typedef struct {
    _Alignas(sizeof(Bytes)) uint64_t key;
    uint32_t hash, length;
    uint32_t next; /* with the same slot */
} Signature;

enum { SIGNATURE_SLOT_BITS = 14, SIGNATURE_BYTES = 1 << 21 };

/* One thread's. It is emptied when it is full. */
struct SignatureCache {
    uint32_t sweeps; /* of symbols, when it was emptied */
    uint32_t used;
    uint32_t slots[1 << SIGNATURE_SLOT_BITS]; /* places in `bytes`, where none is 0 */
    char *bytes;
};

/* A line on its way through the cache. */
typedef struct {
    Bytes text[LONGEST_SIGNATURE / sizeof(Bytes)];
    Signature head;
} Lookup;

SignatureCache *own_signature_cache(void);

/* Room for what is to be remembered of a signature that was not found. */
void *signature_add(SignatureCache *cache, const Lookup *lookup, size_t size);

/* Whether any line of this one's signature has the same outcome, if its numbers can be read. */
bool signature_decides(const Rule *rule, const Alternative *found, const Match *match);

Extraction extraction_of(const Rule *rule, const Alternative *found, Capture capture,
                         const char *line);

/* The same text, for a column of symbols. */
Extraction as_symbol(Extraction extraction, const char *line);

INLINE size_t blocks_in(size_t length) {
    return (length - (length > 0)) / sizeof(Bytes) + 1;
}

INLINE void zero_digits(const char *at, Bytes *signature) {
    Bytes block = *(const Bytes *)at;
    Bytes value = block - '0';
    *signature = block - (value & (Bytes)(value < 10));
}

INLINE void add_to_hash(Words *sum, const Bytes *signature) {
    *sum += (*sum << 5) + (Words)*signature;
}

/* `last` is the block that the line ends in, and `sum` is of those before it. */
INLINE void finish_signature(Lookup *lookup, Bytes *last, Words *sum, size_t length, uint64_t key) {
    static const uint64_t ones_then_zeros[8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    size_t unused = (size_t)(last + 1 - lookup->text) * sizeof(Bytes) - length;
    *last &= *(const Bytes *)((const char *)ones_then_zeros + unused);
    add_to_hash(sum, last);
    Half half = (Half){(*sum)[0], (*sum)[1]} + ((Half){(*sum)[2], (*sum)[3]} << 3);
    uint64_t hash = half[0] * 0x9e3779b97f4a7c15U + half[1];
    hash = ((hash ^ hash >> 32) + key) * 0x9e3779b97f4a7c15U;
    lookup->head.key = key;
    lookup->head.hash = (uint32_t)(hash >> 32);
    lookup->head.length = (uint32_t)length;
}

/* Of a line of at most LONGEST_SIGNATURE bytes. Each user of the cache has a `key` of its own. */
INLINE void take_signature(Text line, uint64_t key, Lookup *lookup) {
    Words sum = {0};
    Bytes *signature = lookup->text;
    zero_digits(line.data, signature);
    for (size_t at = sizeof(Bytes); at < line.length; at += sizeof(Bytes)) {
        add_to_hash(&sum, signature++);
        zero_digits(line.data + at, signature);
    }
    finish_signature(lookup, signature, &sum, line.length, key);
}

INLINE bool is_same_signature(const Signature *signature, const Lookup *lookup) {
    if (signature->hash != lookup->head.hash || signature->key != lookup->head.key ||
        signature->length != lookup->head.length) {
        return false;
    }
    const Bytes *own = (const Bytes *)(signature + 1);
    Words difference = (Words)(own[0] ^ lookup->text[0]);
    NOT_UNROLLED for (size_t i = 1; i < blocks_in(lookup->head.length); i++) {
        difference |= (Words)(own[i] ^ lookup->text[i]);
    }
    Half half = (Half){difference[0], difference[1]} | (Half){difference[2], difference[3]};
    return !(half[0] | half[1]);
}

INLINE const uint32_t *slot_of(const SignatureCache *cache, const Lookup *lookup) {
    return &cache->slots[lookup->head.hash >> (32 - SIGNATURE_SLOT_BITS)];
}

INLINE void prefetch_signature(const SignatureCache *cache, const Lookup *lookup) {
    enum { CACHE_LINE = 64, USUAL_LINES = 5 };
    const char *signature = cache->bytes + *slot_of(cache, lookup);
    for (size_t i = 0; i < USUAL_LINES; i++) {
        __builtin_prefetch(signature + i * CACHE_LINE);
    }
}

/* What is remembered of a signature, or NULL. */
INLINE const void *signature_find(const SignatureCache *cache, const Lookup *lookup) {
    enum { MOST_TRIES = 8 };
    uint32_t place = *slot_of(cache, lookup);
    for (int tries = 0; place && tries < MOST_TRIES; tries++) {
        const Signature *signature = (const void *)(cache->bytes + place);
        if (is_same_signature(signature, lookup)) {
            return (const Bytes *)(signature + 1) + blocks_in(lookup->head.length);
        }
        place = signature->next;
    }
    return NULL;
}

/* Of 1 to 16 digits. */
INLINE int64_t digits_value(const char *at, size_t count) {
    if (__builtin_expect(count <= 8, 1)) {
        return (int64_t)short_number(load_word(at), count);
    }
    return (int64_t)(short_number(load_word(at), count - 8) * EIGHT_DIGITS +
                     short_number(load_word(at + count - 8), 8));
}

INLINE int64_t decimal_value(Extraction extraction, const char *at) {
    int decimals = extraction.value & 0xff;
    int scale = extraction.value >> 8;
    return digits_value(at, extraction.length) * (int64_t)power_of_ten(scale) +
           digits_value(at + extraction.length + 1, (size_t)decimals) *
               (int64_t)power_of_ten(scale - decimals);
}

/* Spans count from `base`. False if a step cannot read its number this time. */
INLINE bool extraction_cell(Extraction extraction, const char *line, const char *base,
                            const Step *steps, int64_t *cell) {
    const char *at = line + extraction.start;
    if (extraction.kind == EXTRACT_DECIMAL) {
        *cell = decimal_value(extraction, at);
    } else if (extraction.kind == EXTRACT_SPAN) {
        *cell = span_cell((size_t)(at - base), extraction.length);
    } else if (extraction.kind == EXTRACT_DIGITS) {
        *cell = digits_value(at, extraction.length);
    } else if (extraction.kind == EXTRACT_SYMBOL) {
        *cell = symbol_intern_padded((Text){at, extraction.length});
    } else if (extraction.kind == EXTRACT_CONSTANT) {
        *cell = extraction.value;
    } else if (extraction.kind == EXTRACT_NEGATIVE) {
        *cell = -digits_value(at, extraction.length);
    } else if (extraction.kind == EXTRACT_FLOAT) {
        *cell = float_cell((double)digits_value(at, extraction.length));
    } else {
        return read_number(&steps[extraction.value], at, at + extraction.length, cell);
    }
    return true;
}

/* Constants, and short numbers for narrow columns, are so common that they get loops of their own.
 */
typedef struct {
    uint8_t constants, numbers; /* where each kind ends */
} PlainExtractions;

/* Moves those to the front. The length of such a number becomes the bits of a word that it lacks.
 */
PlainExtractions put_plain_extractions_first(Extraction *extractions, size_t count,
                                             const Target *targets);

/* Gives the first extraction that is left. */
INLINE const Extraction *store_plain_extractions(const Extraction *extractions,
                                                 PlainExtractions ends, const char *line,
                                                 const Target *targets, size_t row) {
    const Extraction *extraction = extractions;
    for (; extraction < extractions + ends.constants; extraction++) {
        ((int32_t *)targets[extraction->target].cells)[row] = extraction->value;
    }
    for (; extraction < extractions + ends.numbers; extraction++) {
        uint64_t digits =
            (load_word(line + extraction->start) << extraction->length) & 0x0f0f0f0f0f0f0f0fU;
        ((int32_t *)targets[extraction->target].cells)[row] = (int32_t)eight_digits_value(digits);
    }
    return extraction;
}

#endif
