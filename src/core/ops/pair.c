/* Each group's stack is threaded through the parent column, so nesting has no limit. */
#include "lutra/memory.h"
#include "lutra/ops.h"

typedef struct {
    int32_t *mate, *parent, *depth;
} Links;

/* `top` is the group's innermost open row, from 1, or 0. */
static inline void link_row(Links links, int32_t *top, size_t row, bool opens, bool closes) {
    links.mate[row] = NARROW_NULL;
    if (closes && !opens && *top) {
        size_t opener = (size_t)*top - 1;
        links.mate[row] = *top;
        links.mate[opener] = (int32_t)row + 1;
        *top = links.parent[opener] == NARROW_NULL ? 0 : links.parent[opener];
    }
    links.parent[row] = *top ? *top : NARROW_NULL;
    links.depth[row] = *top ? links.depth[*top - 1] + 1 : 0;
    if (opens) {
        *top = (int32_t)row + 1;
    }
}

Pairing rows_paired(const Column *groups, const Column *opens, const Column *closes) {
    size_t rows = groups->count;
    Pairing pairing = {column_new_index(rows, rows), column_new_index(rows, rows),
                       column_new(TYPE_INT, WIDTH_NARROW, rows, false)};
    Links links = {pairing.mate.cells, pairing.parent.cells, pairing.depth.cells};
    int32_t *tops = memory_zeroed(groups->highest + 1, sizeof *tops);
    int32_t rooms[2][BATCH];
    for (size_t start = 0; start < rows; start += BATCH) {
        size_t count = min_size(BATCH, rows - start);
        const int32_t *opening = column_read_small(opens, start, count, rooms[0]);
        const int32_t *closing = column_read_small(closes, start, count, rooms[1]);
        for (size_t i = 0; i < count; i++) {
            link_row(links, &tops[((const int32_t *)groups->cells)[start + i]], start + i,
                     is_true_cell(opening[i], untrue_cell(opens->type)),
                     is_true_cell(closing[i], untrue_cell(closes->type)));
        }
    }
    memory_free(tops);
    return pairing;
}
