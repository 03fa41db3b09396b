/* A pack is a run of blocks: the head, the columns' kinds, and then one for each chunk of rows. A
 * chunk holds its cells column by column:
 *   wide numbers   64 bits for each cell, and then a byte for each that says whether it is null
 *   small numbers  a narrow cell each
 *   text           a narrow cell each, and then the bytes. The cell is a length, or null, or
 *                  minus the number of rows back to where the same text is */
#ifndef LUTRA_PACKED_H
#define LUTRA_PACKED_H

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "lutra/pack.h"

enum { HEAD_BLOCK, KINDS_BLOCK, FIRST_CHUNK };
enum { CHUNK_ROWS = 8 * BATCH };

/* Stands before a block's bytes. The hash starts from the block's number. */
typedef struct {
    uint64_t size, hash;
} Seal;

typedef struct {
    uint64_t rows, width;
} Head;

typedef struct {
    uint8_t type, width, unit;
} Kind;

static inline Range rows_of_block(const Pack *pack, size_t block) {
    size_t start = (block - FIRST_CHUNK) * CHUNK_ROWS;
    return (Range){start, min_size(start + CHUNK_ROWS, pack->rows)};
}

#endif
