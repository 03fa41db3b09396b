/* Vector instructions, without tying the binary to the machine that built it. */
#ifndef LUTRA_SIMD_H
#define LUTRA_SIMD_H

#include <simde/x86/sse2.h>

#include "lutra/text.h"

/* On a function with a hot loop: compiles it for newer x86 processors too, and picks at start-up,
 * which is too early for a sanitizer. Every 64-bit ARM has the same vectors. Clang 14 calls such a
 * function wrongly from another file, so there one that is not static gets only the oldest. */
#if defined(__x86_64__) && !defined(LUTRA_SANITIZED) && __clang_major__ >= 14
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#define VECTORISED_PUBLIC
#elif defined(__x86_64__) && !defined(LUTRA_SANITIZED) && !defined(__clang__) && __GNUC__ >= 12
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#define VECTORISED_PUBLIC VECTORISED
#else
#define VECTORISED
#define VECTORISED_PUBLIC
#endif

/* Before a loop whose body is so short that its counting shows. */
#define UNROLLED _Pragma("GCC unroll 8")

/* Before one whose count is too small to predict. */
#define NOT_UNROLLED _Pragma("GCC unroll 1")

/* Before a loop that may write a cell in the place of the one that it has just read. */
#ifdef __clang__
#define CELL_BY_CELL _Pragma("clang loop vectorize(assume_safety)")
#else
#define CELL_BY_CELL _Pragma("GCC ivdep")
#endif

/* The compiler makes the best of the processor's own vectors. */
typedef uint8_t Bytes __attribute__((vector_size(TEXT_PADDING), aligned(1), may_alias));

/* Copies one of those, or two if `size` needs them. For some sizes, memcpy becomes a slow string
 * instruction. */
INLINE char *copy_blocks(char *to, const char *from, size_t size) {
    *(Bytes *)to = *(const Bytes *)from;
    if (size > sizeof(Bytes)) {
        ((Bytes *)to)[1] = ((const Bytes *)from)[1];
    }
    return to;
}

/* A bit for each of the 16 bytes from `at` that is `byte`. */
static inline unsigned bytes_equal(const char *at, char byte) {
    simde__m128i block = simde_mm_loadu_si128((const void *)at);
    return (unsigned)simde_mm_movemask_epi8(simde_mm_cmpeq_epi8(block, simde_mm_set1_epi8(byte)));
}

/* The same for bytes that are not above `most`, as unsigned numbers. */
static inline unsigned bytes_up_to(const char *at, char most) {
    simde__m128i block = simde_mm_loadu_si128((const void *)at);
    simde__m128i least = simde_mm_min_epu8(block, simde_mm_set1_epi8(most));
    return (unsigned)simde_mm_movemask_epi8(simde_mm_cmpeq_epi8(block, least));
}

/* The same for square brackets and braces, which differ in one bit. */
static inline unsigned json_bracket_bits(const char *at) {
    simde__m128i block = simde_mm_loadu_si128((const void *)at);
    simde__m128i braces = simde_mm_or_si128(block, simde_mm_set1_epi8(0x20));
    return (unsigned)simde_mm_movemask_epi8(
        simde_mm_or_si128(simde_mm_cmpeq_epi8(braces, simde_mm_set1_epi8('{')),
                          simde_mm_cmpeq_epi8(braces, simde_mm_set1_epi8('}'))));
}

/* The same for digits, and for that many of the first ASCII letters, in either case. */
static inline unsigned digit_bits(const char *at, char letters) {
    simde__m128i block = simde_mm_loadu_si128((const void *)at);
    simde__m128i letter = simde_mm_sub_epi8(simde_mm_or_si128(block, simde_mm_set1_epi8(0x20)),
                                            simde_mm_set1_epi8('a'));
    simde__m128i digit = simde_mm_sub_epi8(block, simde_mm_set1_epi8('0'));
    simde__m128i last_letter = simde_mm_set1_epi8((char)(letters - 1));
    letter = simde_mm_cmpeq_epi8(letter, simde_mm_min_epu8(letter, last_letter));
    digit = simde_mm_cmpeq_epi8(digit, simde_mm_min_epu8(digit, simde_mm_set1_epi8(9)));
    return (unsigned)simde_mm_movemask_epi8(simde_mm_or_si128(letter, digit));
}

static inline unsigned alphanumeric_bits(const char *at) {
    return digit_bits(at, 26);
}

static inline unsigned hex_digit_bits(const char *at) {
    return digit_bits(at, 6);
}

/* The first `byte` in padded text, or else `end`. Over a few dozen bytes it beats calling memchr.
 */
static inline const char *find_byte(const char *at, const char *end, char byte) {
    for (; at < end; at += 16) {
        unsigned found = bytes_equal(at, byte);
        if (found) {
            at += __builtin_ctz(found);
            break;
        }
    }
    return at < end ? at : end;
}

/* Whether padded text holds `part`. Only places with its first and last byte are compared. */
static inline bool padded_contains(Text text, Text part) {
    if (part.length == 0 || part.length > text.length) {
        return part.length == 0;
    }
    size_t last = part.length - 1;
    for (size_t at = 0; at + last < text.length; at += 16) {
        unsigned places = bytes_equal(text.data + at, part.data[0]) &
                          bytes_equal(text.data + at + last, part.data[last]);
        for (; places; places &= places - 1) {
            size_t start = at + (size_t)__builtin_ctz(places);
            if (start + last < text.length && !memcmp(text.data + start, part.data, last)) {
                return true;
            }
        }
    }
    return false;
}

#endif
