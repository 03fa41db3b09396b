#include "lutra/memory.h"
#include "lutra/ops.h"
#include "lutra/simd.h"

VECTORISED static size_t count_true(const int8_t *flags, size_t count) {
    uint32_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += flags[i] == 1;
    }
    return total;
}

static Column rows_flagged(const int8_t *flags, size_t count) {
    Column index = column_new_index(count_true(flags, count), count);
    int32_t *rows = index.cells;
    size_t row = 0;
    for (; row + 16 <= count; row += 16) {
        for (unsigned bits = bytes_equal((const char *)flags + row, 1); bits; bits &= bits - 1) {
            *rows++ = (int32_t)row + __builtin_ctz(bits) + 1;
        }
    }
    for (; row < count; row++) {
        if (flags[row] == 1) {
            *rows++ = (int32_t)row + 1;
        }
    }
    return index;
}

Column rows_where(const Column *condition) {
    if (condition->type == TYPE_BOOL && condition->width == WIDTH_BYTE && !condition->picks) {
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

Column rows_inverted(const Column *rows, size_t count) {
    Column places = column_new_index(count, rows->count);
    int32_t *cells = places.cells;
    for (size_t row = 0; row < count; row++) {
        cells[row] = NARROW_NULL;
    }
    for (size_t place = 0; place < rows->count; place++) {
        cells[((const int32_t *)rows->cells)[place] - 1] = (int32_t)place + 1;
    }
    return places;
}
