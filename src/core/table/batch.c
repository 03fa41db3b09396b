/* Reading and writing a column's cells, a batch at a time. */
#include "lutra/column.h"
#include "lutra/simd.h"

INLINE void read_narrow(const int32_t *cells, size_t count, Vector *restrict vector) {
    for (size_t i = 0; i < count; i++) {
        vector->states[i] = cells[i] == NARROW_NULL;
        vector->cells[i] = cells[i] == NARROW_NULL ? 0 : cells[i];
    }
}

static inline void read_wide(const Column *column, size_t start, size_t count, Vector *vector) {
    memcpy(vector->cells, (const int64_t *)column->cells + start, count * sizeof(int64_t));
    if (column->nulls) {
        memcpy(vector->states, column->nulls + start, count);
    } else {
        memset(vector->states, 0, count);
    }
}

INLINE void read_constant(const Column *column, size_t count, Vector *vector) {
    int64_t cell = column->constant;
    for (size_t i = 0; i < count; i++) {
        vector->cells[i] = cell;
    }
    memset(vector->states, column->type == TYPE_NULL, count);
}

INLINE void read_bytes(const int8_t *cells, size_t count, Vector *restrict vector) {
    for (size_t i = 0; i < count; i++) {
        vector->states[i] = cells[i] == BYTE_NULL;
        vector->cells[i] = cells[i] == BYTE_NULL ? 0 : cells[i];
    }
}

INLINE bool selects_a_null(const int32_t *selection, size_t count) {
    int32_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        bits |= selection[i];
    }
    return bits < 0;
}

/* Loads that depend on no branch can all wait for memory at once. */
INLINE void gather(const Column *column, const int32_t *selection, size_t count,
                   Vector *restrict vector) {
    if (column->width == WIDTH_NARROW) {
        int32_t cells[BATCH];
        UNROLLED for (size_t i = 0; i < count; i++) {
            cells[i] = ((const int32_t *)column->cells)[selection[i] - 1];
        }
        read_narrow(cells, count, vector);
        return;
    }
    if (column->width == WIDTH_BYTE) {
        int8_t cells[BATCH];
        UNROLLED for (size_t i = 0; i < count; i++) {
            cells[i] = ((const int8_t *)column->cells)[selection[i] - 1];
        }
        read_bytes(cells, count, vector);
        return;
    }
    if (column->width == WIDTH_CONSTANT) {
        read_constant(column, count, vector);
        return;
    }
    UNROLLED for (size_t i = 0; i < count; i++) {
        vector->cells[i] = ((const int64_t *)column->cells)[selection[i] - 1];
    }
    if (!column->nulls) {
        memset(vector->states, 0, count);
        return;
    }
    UNROLLED for (size_t i = 0; i < count; i++) {
        vector->states[i] = column->nulls[selection[i] - 1];
    }
}

/* A null in the selection reads the highest selected row instead, which is then wiped. */
INLINE void gather_with_nulls(const Column *column, const int32_t *selection, size_t count,
                              Vector *restrict vector) {
    int32_t highest = 0;
    int32_t valid[BATCH];
    for (size_t i = 0; i < count; i++) {
        highest = selection[i] > highest ? selection[i] : highest;
    }
    for (size_t i = 0; i < count; i++) {
        valid[i] = selection[i] < 0 ? highest : selection[i];
    }
    if (highest == 0) {
        read_constant(&(Column){.type = TYPE_NULL}, count, vector);
        return;
    }
    gather(column, valid, count, vector);
    for (size_t i = 0; i < count; i++) {
        vector->states[i] |= selection[i] < 0;
        vector->cells[i] &= -(int64_t)(selection[i] >= 0);
    }
}

VECTORISED_PUBLIC void column_read(const Column *column, size_t start, size_t count,
                                   Vector *vector) {
    if (column->selection && selects_a_null(column->selection + start, count)) {
        gather_with_nulls(column, column->selection + start, count, vector);
    } else if (column->selection) {
        gather(column, column->selection + start, count, vector);
    } else if (column->width == WIDTH_CONSTANT) {
        read_constant(column, count, vector);
    } else if (column->width == WIDTH_BYTE) {
        read_bytes((const int8_t *)column->cells + start, count, vector);
    } else if (column->width == WIDTH_NARROW) {
        read_narrow((const int32_t *)column->cells + start, count, vector);
    } else {
        read_wide(column, start, count, vector);
    }
}

VECTORISED_PUBLIC void column_write(Column *column, size_t start, size_t count,
                                    const Vector *restrict vector) {
    if (column->width == WIDTH_WIDE) {
        memcpy((int64_t *)column->cells + start, vector->cells, count * sizeof(int64_t));
        if (column->nulls) {
            memcpy(column->nulls + start, vector->states, count);
        }
    } else if (column->width == WIDTH_NARROW) {
        int32_t *cells = (int32_t *)column->cells + start;
        for (size_t i = 0; i < count; i++) {
            cells[i] = vector->states[i] ? NARROW_NULL : (int32_t)vector->cells[i];
        }
    } else {
        int8_t *cells = (int8_t *)column->cells + start;
        for (size_t i = 0; i < count; i++) {
            cells[i] = (int8_t)(vector->states[i] ? BYTE_NULL : vector->cells[i]);
        }
    }
}

VECTORISED_PUBLIC void vector_widen(Vector *vector, const int32_t *cells, size_t count) {
    read_narrow(cells, count, vector);
}

/* `row` counts the stored cells. */
INLINE int32_t small_cell(const Column *column, Width width, size_t row) {
    if (width == WIDTH_NARROW) {
        return ((const int32_t *)column->cells)[row];
    }
    if (width == WIDTH_BYTE) {
        int8_t cell = ((const int8_t *)column->cells)[row];
        return cell == BYTE_NULL ? NARROW_NULL : cell;
    }
    return column->nulls[row] ? NARROW_NULL : 1;
}

/* A null in the selection reads the first stored cell instead, and what it read is then wiped. */
INLINE void read_small(Column column, Width width, size_t start, size_t count,
                       int32_t *restrict room) {
    if (!column.selection) {
        for (size_t i = 0; i < count; i++) {
            room[i] = small_cell(&column, width, start + i);
        }
        return;
    }
    const int32_t *selection = column.selection + start;
    if (!selects_a_null(selection, count)) {
        UNROLLED for (size_t i = 0; i < count; i++) {
            room[i] = small_cell(&column, width, (size_t)selection[i] - 1);
        }
        return;
    }
    for (size_t i = 0; i < count; i++) {
        room[i] = selection[i] < 0 ? 0 : selection[i] - 1;
    }
    UNROLLED for (size_t i = 0; i < count; i++) {
        room[i] = small_cell(&column, width, (uint32_t)room[i]);
    }
    for (size_t i = 0; i < count; i++) {
        room[i] = selection[i] < 0 ? NARROW_NULL : room[i];
    }
}

INLINE void read_small_constant(int32_t cell, const int32_t *selection, size_t count,
                                int32_t *restrict room) {
    for (size_t i = 0; i < count; i++) {
        room[i] = selection && selection[i] < 0 ? NARROW_NULL : cell;
    }
}

VECTORISED_PUBLIC const int32_t *column_read_small(const Column *column, size_t start, size_t count,
                                                   int32_t *room) {
    const int32_t *selection = column->selection ? column->selection + start : NULL;
    if (column->type == TYPE_NULL || (selection && column->stored == 0)) {
        read_small_constant(NARROW_NULL, NULL, count, room);
    } else if (column->width == WIDTH_NARROW && !selection) {
        return (const int32_t *)column->cells + start;
    } else if (column->width == WIDTH_NARROW) {
        read_small(*column, WIDTH_NARROW, start, count, room);
    } else if (column->width == WIDTH_BYTE) {
        read_small(*column, WIDTH_BYTE, start, count, room);
    } else if (column->nulls) {
        read_small(*column, WIDTH_WIDE, start, count, room);
    } else {
        read_small_constant(column_is_small(column) ? (int32_t)column->constant : 1, selection,
                            count, room);
    }
    return room;
}

VECTORISED_PUBLIC void column_write_small(Column *column, size_t start, size_t count,
                                          const int32_t *restrict cells) {
    if (column->width == WIDTH_NARROW) {
        memcpy((int32_t *)column->cells + start, cells, count * sizeof *cells);
        return;
    }
    int8_t *bytes = (int8_t *)column->cells + start;
    for (size_t i = 0; i < count; i++) {
        bytes[i] = (int8_t)(cells[i] == NARROW_NULL ? BYTE_NULL : cells[i]);
    }
}

VECTORISED_PUBLIC void column_clear(Column *column, size_t start, size_t count) {
    if (column->width == WIDTH_NARROW) {
        read_small_constant(NARROW_NULL, NULL, count, (int32_t *)column->cells + start);
    } else if (column->width == WIDTH_BYTE) {
        memset((int8_t *)column->cells + start, BYTE_NULL, count);
    } else if (column->nulls) {
        memset((int64_t *)column->cells + start, 0, count * sizeof(int64_t));
        memset(column->nulls + start, 1, count);
    }
}
