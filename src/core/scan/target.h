/* Storing what a reader has found in the cells of a column. */
#ifndef LUTRA_TARGET_H
#define LUTRA_TARGET_H

#include "lutra/column.h"

/* Where a field's cells go: the few members of its Column that storing needs. */
typedef struct {
    void *cells;
    uint8_t *nulls;
    const char *base; /* of a text column's spans */
    Type type;
    bool narrow;
} Target;

/* Makes rows null, if the column can hold nulls. */
static inline void clear_cells(const Target *target, size_t start, size_t count) {
    if (target->narrow) {
        int32_t *cells = (int32_t *)target->cells + start;
        for (size_t i = 0; i < count; i++) {
            cells[i] = NARROW_NULL;
        }
    } else if (target->nulls) {
        memset((int64_t *)target->cells + start, 0, count * sizeof(int64_t));
        memset(target->nulls + start, 1, count);
    }
}

static inline void store_cell(const Target *target, size_t row, int64_t cell) {
    if (target->narrow) {
        ((int32_t *)target->cells)[row] = (int32_t)cell;
        return;
    }
    ((int64_t *)target->cells)[row] = cell;
    if (target->nulls) {
        target->nulls[row] = 0;
    }
}

static inline void store_text(const Target *target, size_t row, Text text) {
    store_cell(target, row,
               target->narrow ? symbol_intern_padded(text)
                              : span_cell((size_t)(text.data - target->base), text.length));
}

#endif
