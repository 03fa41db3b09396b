/* Readers of one token. Each takes the place to read and the end of the text, and returns the place
 * after the token, or NULL. A number that does not fit is no token. */
#ifndef LUTRA_TOKEN_H
#define LUTRA_TOKEN_H

#include <math.h>
#include <stdlib.h>

#include "lutra/column.h"
#include "lutra/simd.h"

static inline bool is_digit(char byte) {
    return (unsigned)(byte - '0') < 10;
}

static inline uint64_t load_word(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are read low byte first");

/* Never fails. Aligned columns make long runs of spaces, so those are taken many at a time. */
static inline const char *skip_blanks(const char *at, const char *end) {
    while (at < end && is_blank(*at)) {
        at++;
        if (*at == ' ') {
            at += __builtin_ctz(~bytes_equal(at, ' '));
        }
    }
    return at < end ? at : end;
}

static inline Text trimmed(Text text) {
    const char *end = text.data + text.length;
    while (end > text.data && is_blank(end[-1])) {
        end--;
    }
    return text_between(skip_blanks(text.data, end), end);
}

/* The end of the text serves as a blank. */
static inline const char *read_blanks(const char *at, const char *end) {
    return at == end || is_blank(*at) ? skip_blanks(at, end) : NULL;
}

/* Both texts are padded. */
static inline const char *read_literal(const char *at, const char *end, Text literal) {
    if ((size_t)(end - at) < literal.length) {
        return NULL;
    }
    size_t i = 0;
    for (; i + 8 < literal.length; i += 8) {
        if (load_word(at + i) != load_word(literal.data + i)) {
            return NULL;
        }
    }
    uint64_t difference = load_word(at + i) ^ load_word(literal.data + i);
    return difference << (64 - 8 * (literal.length - i)) ? NULL : at + literal.length;
}

static inline const char *read_long_digits(const char *at, const char *end, uint64_t *value) {
    *value = 0;
    for (; at < end && is_digit(*at); at++) {
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, (uint64_t)(*at - '0'), value)) {
            return NULL;
        }
    }
    return at;
}

/* Of a digit from 0 to 9 in each byte, the first lowest. */
static inline uint64_t eight_digits_value(uint64_t digits) {
    digits = digits * (10 * 256 + 1) >> 8 & 0x00ff00ff00ff00ffU;
    digits = digits * (100 * 65536 + 1) >> 16 & 0x0000ffff0000ffffU;
    return digits * (10000 * (1ULL << 32) + 1) >> 32;
}

/* The value of the first 1 to 8 bytes of a word, which are digits. It needs no branch on how many.
 */
static inline uint64_t short_number(uint64_t word, size_t count) {
    return eight_digits_value((word & 0x0f0f0f0f0f0f0f0fU) << (64 - 8 * count));
}

/* How many of the first 8 bytes are digits in a row, and before `end`. */
INLINE size_t leading_digits(const char *at, const char *end) {
    uint64_t digits = load_word(at) ^ 0x3030303030303030U;
    uint64_t others = (digits | (digits + 0x7676767676767676U)) & 0x8080808080808080U;
    ptrdiff_t count = others ? __builtin_ctzll(others) / 8 : 8;
    return (size_t)(count < end - at ? count : end - at);
}

INLINE const char *read_digits(const char *at, const char *end, uint64_t *value) {
    static const uint64_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
    size_t count = leading_digits(at, end);
    if (count == 0) {
        return NULL;
    }
    *value = short_number(load_word(at), count);
    size_t more = count == 8 ? leading_digits(at + 8, end) : 0;
    if (more == 8) {
        return read_long_digits(at, end, value);
    }
    if (more > 0) {
        *value = *value * powers[more] + short_number(load_word(at + 8), more);
    }
    return at + count + more;
}

INLINE const char *read_uint(const char *at, const char *end, uint64_t most, int64_t *cell) {
    uint64_t value = 0;
    at = read_digits(at, end, &value);
    *cell = (int64_t)value;
    return value <= most ? at : NULL;
}

static inline const char *skip_sign(const char *at, const char *end) {
    return at + (at < end && (*at == '-' || *at == '+'));
}

static inline const char *read_int(const char *at, const char *end, int64_t *cell) {
    bool negative = at < end && *at == '-';
    at = read_uint(skip_sign(at, end), end, (uint64_t)INT64_MAX + negative, cell);
    *cell = negative ? (int64_t)(0 - (uint64_t)*cell) : *cell;
    return at;
}

static inline int hex_digit(char byte) {
    bool is_hex = is_digit(byte) | ((unsigned)((byte | 0x20) - 'a') < 6);
    return is_hex ? (byte & 0xf) + 9 * (byte >> 6) : -1;
}

/* The value of the first 1 to 8 bytes of a word, which are hexadecimal digits. */
static inline uint64_t short_hex_number(uint64_t word, size_t count) {
    word <<= 64 - 8 * count;
    word = (word & 0x0f0f0f0f0f0f0f0fU) + 9 * (word >> 6 & 0x0101010101010101U);
    word = (word << 4 | word >> 8) & 0x00ff00ff00ff00ffU;
    word = (word << 8 | word >> 16) & 0x0000ffff0000ffffU;
    return (uint32_t)(word << 16 | word >> 32);
}

static inline const char *read_hex(const char *at, const char *end, int64_t *cell) {
    if (end - at > 2 && at[0] == '0' && (at[1] | 0x20) == 'x' && hex_digit(at[2]) >= 0) {
        at += 2;
    }
    size_t count = min_size((size_t)__builtin_ctz(~hex_digit_bits(at)), (size_t)(end - at));
    if (count > 0 && count <= 8) {
        *cell = (int64_t)short_hex_number(load_word(at), count);
        return at + count;
    }
    const char *start = at;
    uint64_t value = 0;
    for (; at < end && hex_digit(*at) >= 0; at++) {
        if (value >> 60) {
            return NULL;
        }
        value = value << 4 | (uint64_t)hex_digit(*at);
    }
    *cell = (int64_t)value;
    return at > start ? at : NULL;
}

static inline const char *skip_digits(const char *at, const char *end) {
    while (at < end && is_digit(*at)) {
        at++;
    }
    return at;
}

static inline bool at_fraction(const char *at, const char *end) {
    return end - at > 1 && at[0] == '.' && is_digit(at[1]);
}

/* The number times 10^scale, exactly; further decimals are dropped. `scale` is at most 9. */
INLINE const char *read_decimal(const char *at, const char *end, size_t scale,
                                size_t least_decimals, int64_t *cell) {
    static const int64_t powers[] = {1,      10,      100,      1000,      10000,
                                     100000, 1000000, 10000000, 100000000, 1000000000};
    bool negative = at < end && *at == '-';
    at = read_uint(skip_sign(at, end), end, INT64_MAX, cell);
    if (!at || __builtin_mul_overflow(*cell, powers[scale], cell)) {
        return NULL;
    }
    size_t decimals = 0;
    if (at_fraction(at, end)) {
        const char *first = at + 1;
        uint64_t fraction = 0;
        at = scale ? read_digits(first, (size_t)(end - first) < scale ? end : first + scale,
                                 &fraction)
                   : first;
        int64_t part = (int64_t)fraction * powers[scale - (size_t)(at - first)];
        if (__builtin_add_overflow(*cell, part, cell)) {
            return NULL;
        }
        at = skip_digits(at, end);
        decimals = (size_t)(at - first);
    }
    *cell = negative ? -*cell : *cell;
    return decimals >= least_decimals ? at : NULL;
}

/* Hours may pass 24, as in a time since a program started. */
static inline const char *read_clock(const char *at, const char *end, int64_t *cell) {
    const int64_t minute = 60000000000;
    int64_t hours = 0;
    int64_t minutes = 0;
    at = read_uint(at, end, 999999, &hours);
    at = at && at < end && *at == ':' ? read_uint(at + 1, end, 59, &minutes) : NULL;
    at = at && end - at > 1 && *at == ':' && is_digit(at[1]) ? read_decimal(at + 1, end, 9, 0, cell)
                                                             : NULL;
    if (!at || *cell >= minute + minute / 60) { /* a leap second is the 61st */
        return NULL;
    }
    *cell += (60 * hours + minutes) * minute;
    return at;
}

/* Digits, a fraction or both, then an optional exponent. */
static inline const char *read_float(const char *at, const char *end, int64_t *cell) {
    const char *digits = skip_sign(at, end);
    const char *after = skip_digits(digits, end);
    after = at_fraction(after, end) ? skip_digits(after + 1, end) : after;
    if (after == digits) {
        return NULL;
    }
    if (after < end && (*after | 0x20) == 'e') {
        const char *exponent = skip_sign(after + 1, end);
        after = exponent < end && is_digit(*exponent) ? skip_digits(exponent, end) : after;
    }
    if (digits == at && after - at <= 15 &&
        skip_digits(at, after) == after) { /* exact in a double */
        uint64_t whole = 0;
        read_digits(at, after, &whole);
        *cell = float_cell((double)whole);
        return after;
    }
    char copy[400] = ""; /* the largest double has 309 digits */
    if ((size_t)(after - at) >= sizeof copy) {
        return NULL;
    }
    double value = strtod(memcpy(copy, at, (size_t)(after - at)), NULL);
    *cell = float_cell(value);
    return isfinite(value) ? after : NULL;
}

#endif
