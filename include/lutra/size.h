/* Sizes, and ranges of offsets or rows. */
#ifndef LUTRA_SIZE_H
#define LUTRA_SIZE_H

#include <stddef.h>

/* Half open. */
typedef struct {
    size_t start, end;
} Range;

static inline size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b) {
    return a > b ? a : b;
}

/* How many chunks of at most `size` items make up `total`. */
static inline size_t divide_up(size_t total, size_t size) {
    return (total + size - 1) / size;
}

#endif
