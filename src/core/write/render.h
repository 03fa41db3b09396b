/* What the writers share: pieces are formatted on all cores and written in order. */
#ifndef LUTRA_RENDER_H
#define LUTRA_RENDER_H

#include "lutra/write.h"

static inline size_t digit_count(uint64_t value) {
    static const uint64_t bounds[] = {0,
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
    size_t estimate =
        (size_t)(64 - __builtin_clzll(value | 1)) * 1233 >> 12; /* 1233/4096 is log10(2) */
    return estimate + (value >= bounds[estimate]);
}

/* Writes the last `count` decimal digits of `value`, two at a time. */
static inline void put_digits(char *at, uint64_t value, size_t count) {
    static const char pairs[] =
        "00010203040506070809101112131415161718192021222324252627282930313233343536373839"
        "40414243444546474849505152535455565758596061626364656667686970717273747576777879"
        "8081828384858687888990919293949596979899";
    for (; count >= 2; count -= 2, value /= 100) {
        memcpy(at + count - 2, pairs + 2 * (value % 100), 2);
    }
    if (count) {
        *at = (char)('0' + value % 10);
    }
}

/* Adds the row's items, with `before` and `after` around each. */
void render_row(Buffer *buffer, const Layout *layout, size_t row, Text before, Text after);

typedef void Formatter(const void *context, size_t piece, Buffer *buffer);

/* Leaves out the first `skip` bytes of the whole. */
bool render_pieces(FILE *file, size_t count, Formatter *format, const void *context, size_t skip,
                   Error *error);

#endif
