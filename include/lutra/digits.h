/* Integers as decimal digits. These may write up to 8 bytes past their result. */
#ifndef LUTRA_DIGITS_H
#define LUTRA_DIGITS_H

#include <stdint.h>

#include "lutra/text.h"

static inline uint64_t power_of_ten(int exponent) {
    static const uint64_t powers[] = {1,
                                      10,
                                      100,
                                      1000,
                                      10000,
                                      100000,
                                      1000000,
                                      10000000,
                                      100000000,
                                      1000000000,
                                      10000000000,
                                      100000000000,
                                      1000000000000,
                                      10000000000000,
                                      100000000000000,
                                      1000000000000000,
                                      10000000000000000,
                                      100000000000000000,
                                      1000000000000000000,
                                      10000000000000000000U};
    return powers[exponent];
}

static inline size_t digit_count(uint64_t value) {
    value |= 1; /* 0 has one digit too, and no power of ten is odd but 1 */
    int estimate = (64 - __builtin_clzll(value)) * 1233 >> 12; /* 1233/4096 is log10(2) */
    return (size_t)estimate + (value >= power_of_ten(estimate));
}

enum { EIGHT_DIGITS = 100000000 };
#define ZEROS 0x3030303030303030U

/* A value's eight digits, from 0 to 9 in each byte, the first lowest. Each step splits every lane
 * of the word in two, and divides by multiplying. */
INLINE uint64_t eight_digits(uint32_t value) {
    uint64_t word = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t high = word * 10486 >> 20 & 0x0000007f0000007fU;
    word = high | (word - 100 * high) << 16;
    high = word * 103 >> 10 & 0x000f000f000f000fU;
    return high | (word - 10 * high) << 8;
}

INLINE void put_word(char *at, uint64_t word) {
    memcpy(at, &word, sizeof word);
}

/* The last `count` of them. */
INLINE void put_eight(char *at, uint64_t value, size_t count) {
    put_word(at, (eight_digits((uint32_t)value) | ZEROS) >> 8 * (8 - count));
}

/* `count` is from the value's number of digits up to 24. Returns the end. */
INLINE char *put_digits(char *at, uint64_t value, size_t count) {
    const uint64_t eight = EIGHT_DIGITS;
    if (count <= 8) {
        put_eight(at, value, count);
        return at + count;
    }
    if (count > 16) {
        put_eight(at, value / eight / eight, count - 16);
        put_eight(at + count - 16, value / eight % eight, 8);
    } else {
        put_eight(at, value / eight, count - 8);
    }
    put_eight(at + count - 8, value % eight, 8);
    return at + count;
}

/* The value over 10^`scale`, which is at most 18, less the zeros that end it after `least`
 * decimals.
 */
INLINE char *put_decimal(char *at, uint64_t value, int scale, int least) {
    uint64_t whole = scale == 3 ? value / 1000 : value / power_of_ten(scale);
    char *point = put_digits(at, whole, digit_count(whole));
    if (scale == 0) {
        return point;
    }
    *point = '.';
    at = put_digits(point + 1, value - whole * power_of_ten(scale), (size_t)scale);
    while (at > point + 1 + least && at[-1] == '0') {
        at--;
    }
    return at == point + 1 ? point : at;
}

#endif
