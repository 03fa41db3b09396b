/* Integers of seven bits to a byte, the lowest first, as protobuf and DWARF write them. */
#ifndef LUTRA_VARINT_H
#define LUTRA_VARINT_H

#include <stdint.h>

#include "lutra/text.h"

/* The place after it; NULL if it is cut, or does not fit in 64 bits. */
INLINE const char *read_varint(const char *at, const char *end, uint64_t *value) {
    *value = 0;
    for (unsigned shift = 0; at < end && shift < 64; shift += 7) {
        uint8_t byte = (uint8_t)*at++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return shift < 63 || byte <= 1 ? at : NULL;
        }
    }
    return NULL;
}

/* 0, 1, 2, 3 stand for 0, -1, 1, -2. */
static inline int64_t from_zigzag(uint64_t value) {
    return (int64_t)(value >> 1 ^ (0 - (value & 1)));
}

#endif
