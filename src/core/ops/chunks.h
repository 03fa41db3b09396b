/* Sharing out rows among cores, where each chunk needs something for every group. */
#ifndef LUTRA_CHUNKS_H
#define LUTRA_CHUNKS_H

#include "lutra/column.h"

/* Chunks are put together on one core, group by group, so each must have many rows for a group. */
static inline size_t chunks_for(const Column *groups) {
    enum { LEAST_ROWS = 1 << 13, ROWS_PER_GROUP = 32, MOST_CHUNKS = 64 };
    size_t rows = max_size(LEAST_ROWS, ROWS_PER_GROUP * groups->highest);
    return min_size(max_size(groups->count / rows, 1), MOST_CHUNKS);
}

/* How many items a chunk keeps: one for each group, from 1, and enough more that no two cores write
 * to the same line of the cache. */
static inline size_t items_per_chunk(const Column *groups, size_t item_size) {
    enum { APART = 128 };
    return groups->highest + 1 + APART / item_size;
}

static inline Range chunk_rows(const Column *groups, size_t chunks, size_t chunk) {
    return (Range){groups->count * chunk / chunks, groups->count * (chunk + 1) / chunks};
}

#endif
