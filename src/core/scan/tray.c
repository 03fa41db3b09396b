#include "tray.h"

#include "lutra/memory.h"

/* Rows are made null shortly before they are filled, while they stay in the cache. */
enum { CLEARED_AT_ONCE = 128 };

static size_t width_of(const Target *column) {
    return column->narrow ? WIDTH_NARROW : WIDTH_WIDE;
}

static void grow(Tray *tray, size_t rows) {
    Target *end = tray->columns.items + tray->columns.count;
    size_t row_bytes = 0;
    for (const Target *column = tray->columns.items; column < end; column++) {
        row_bytes += width_of(column) + !column->narrow;
    }
    tray->capacity = CLEARED_AT_ONCE * piece_count(rows, CLEARED_AT_ONCE);
    char *bytes = memory_alloc(tray->capacity, row_bytes);
    char *at = bytes;
    for (Target *column = tray->columns.items; column < end; column++) {
        Target old = *column;
        column->cells = at;
        at += tray->capacity * width_of(column);
        column->nulls = column->narrow ? NULL : (uint8_t *)at;
        at += column->narrow ? 0 : tray->capacity;
        if (tray->bytes) {
            memcpy(column->cells, old.cells, tray->cleared * width_of(column));
        }
        if (tray->bytes && column->nulls) {
            memcpy(column->nulls, old.nulls, tray->cleared);
        }
    }
    memory_free(tray->bytes);
    tray->bytes = bytes;
}

void tray_make_room(Tray *tray, size_t rows) {
    while (tray->cleared < tray->count + rows) {
        if (tray->cleared == tray->capacity) {
            grow(tray, max_size(tray->capacity + tray->capacity / 2 + 1, tray->expected));
        }
        for (size_t i = 0; i < tray->columns.count; i++) {
            clear_cells(&tray->columns.items[i], tray->cleared, CLEARED_AT_ONCE);
        }
        tray->cleared += CLEARED_AT_ONCE;
    }
}

bool tray_has_nulls(const Tray *tray, size_t column) {
    const uint8_t *nulls = tray->count > 0 ? tray->columns.items[column].nulls : NULL;
    return nulls && memchr(nulls, 1, tray->count);
}

void tray_copy(const Tray *tray, Column *columns, size_t row) {
    for (size_t i = 0; tray->count > 0 && i < tray->columns.count; i++) {
        Column *column = &columns[i];
        const Target *own = &tray->columns.items[i];
        memcpy((char *)column->cells + row * column->width, own->cells,
               tray->count * column->width);
        if (column->nulls) {
            memcpy(column->nulls + row, own->nulls, tray->count);
        }
    }
}

void tray_free(Tray *tray) {
    memory_free(tray->bytes);
    LIST_FREE(&tray->columns);
}
