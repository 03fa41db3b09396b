/* Sharing out rows among cores, where each piece needs something for every group. */
#ifndef LUTRA_PIECES_H
#define LUTRA_PIECES_H

#include "lutra/column.h"

/* Pieces are put together on one core, group by group, so each must have many rows for a group. */
static inline size_t pieces_for(const Column *groups) {
    enum { LEAST_ROWS = 1 << 13, ROWS_PER_GROUP = 32, MOST_PIECES = 64 };
    size_t rows = max_size(LEAST_ROWS, ROWS_PER_GROUP * groups->highest);
    return min_size(max_size(groups->count / rows, 1), MOST_PIECES);
}

static inline Range piece_rows(const Column *groups, size_t pieces, size_t piece) {
    return (Range){groups->count * piece / pieces, groups->count * (piece + 1) / pieces};
}

#endif
