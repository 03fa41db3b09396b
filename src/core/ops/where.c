#include "lutra/memory.h"
#include "lutra/ops.h"
#include "lutra/parallel.h"

static size_t count_true(const int8_t *flags, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += flags[i] == 1;
    }
    return total;
}

/* Stores every row and steps past the true ones, which needs no branch. */
static Column rows_flagged(const int8_t *flags, size_t count) {
    Column index = column_new_index(count_true(flags, count), count);
    int32_t *rows = index.cells;
    for (size_t row = 0, kept = 0; kept < index.count; row++) {
        rows[kept] = (int32_t)row + 1;
        kept += flags[row] == 1;
    }
    return index;
}

Column rows_where(const Column *condition) {
    if (condition->width == WIDTH_BYTE && !condition->picks) {
        return rows_flagged(condition->cells, condition->count);
    }
    int8_t *flags = memory_alloc(condition->count, 1);
    Vector vector;
    for (size_t start = 0; start < condition->count; start += BATCH) {
        size_t count = min_size(BATCH, condition->count - start);
        column_read(condition, start, count, &vector);
        for (size_t i = 0; i < count; i++) {
            flags[start + i] = (int8_t)is_true(condition->type, &vector, i);
        }
    }
    Column index = rows_flagged(flags, condition->count);
    memory_free(flags);
    return index;
}
