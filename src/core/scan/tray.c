#include "tray.h"

#include "lutra/memory.h"

enum { FIRST_CAPACITY = 256 };

static size_t width_of(const Target *column) {
    return column->narrow ? WIDTH_NARROW : WIDTH_WIDE;
}

void tray_add_column(Tray *tray, Type type, bool narrow, const char *base) {
    tray->columns[tray->column_count++] = (Target){.base = base, .type = type, .narrow = narrow};
}

void tray_grow(Tray *tray) {
    size_t before = tray->capacity;
    tray->capacity = before ? 2 * before : FIRST_CAPACITY;
    for (Target *column = tray->columns; column < tray->columns + tray->column_count; column++) {
        column->cells = memory_resize(column->cells, tray->capacity, width_of(column));
        column->nulls = column->narrow ? NULL : memory_resize(column->nulls, tray->capacity, 1);
        clear_cells(column, before, tray->capacity - before);
    }
}

Packed tray_pack(Tray *tray) {
    Packed packed = {.count = tray->count};
    size_t row_bytes = 0;
    for (size_t i = 0; tray->count > 0 && i < tray->column_count; i++) {
        const Target *column = &tray->columns[i];
        packed.has_nulls[i] = column->nulls && memchr(column->nulls, 1, tray->count);
        row_bytes += width_of(column) + packed.has_nulls[i];
    }
    char *at = packed.bytes = memory_alloc(tray->count, row_bytes);
    for (size_t i = 0; i < tray->column_count; i++) {
        Target *column = &tray->columns[i];
        at = tray->count ? mempcpy(at, column->cells, tray->count * width_of(column)) : at;
        at = packed.has_nulls[i] ? mempcpy(at, column->nulls, tray->count) : at;
        memory_free(column->cells);
        memory_free(column->nulls);
    }
    return packed;
}

void tray_unpack(const Packed *packed, Column *columns, size_t column_count, size_t row) {
    const char *at = packed->bytes;
    for (size_t i = 0; i < column_count; i++) {
        Column *column = &columns[i];
        memcpy((char *)column->cells + row * column->width, at, packed->count * column->width);
        at += packed->count * column->width;
        if (packed->has_nulls[i]) {
            memcpy(column->nulls + row, at, packed->count);
            at += packed->count;
        } else if (column->nulls) {
            memset(column->nulls + row, 0, packed->count);
        }
    }
}
