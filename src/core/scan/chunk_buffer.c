#include "chunk_buffer.h"

#include "lutra/memory.h"

/* Rows are made null shortly before they are filled, while they stay in the cache. */
enum { CLEARED_AT_ONCE = 128 };

static size_t width_of(const Target *column) {
    return column->narrow ? WIDTH_NARROW : WIDTH_WIDE;
}

static void grow(ChunkBuffer *buffer, size_t rows) {
    Target *end = buffer->columns.items + buffer->columns.count;
    size_t row_bytes = 0;
    for (const Target *column = buffer->columns.items; column < end; column++) {
        row_bytes += width_of(column) + !column->narrow;
    }
    buffer->capacity = CLEARED_AT_ONCE * divide_up(rows, CLEARED_AT_ONCE);
    char *bytes = memory_alloc(buffer->capacity, row_bytes);
    char *at = bytes;
    for (Target *column = buffer->columns.items; column < end; column++) {
        Target old = *column;
        column->cells = at;
        at += buffer->capacity * width_of(column);
        column->nulls = column->narrow ? NULL : (uint8_t *)at;
        at += column->narrow ? 0 : buffer->capacity;
        if (buffer->bytes) {
            memcpy(column->cells, old.cells, buffer->cleared * width_of(column));
        }
        if (buffer->bytes && column->nulls) {
            memcpy(column->nulls, old.nulls, buffer->cleared);
        }
    }
    memory_free(buffer->bytes);
    buffer->bytes = bytes;
}

void chunk_buffer_make_room(ChunkBuffer *buffer, size_t rows) {
    while (buffer->cleared < buffer->count + rows) {
        if (buffer->cleared == buffer->capacity) {
            grow(buffer, max_size(buffer->capacity + buffer->capacity / 2 + 1, buffer->expected));
        }
        for (size_t i = 0; i < buffer->columns.count; i++) {
            clear_cells(&buffer->columns.items[i], buffer->cleared, CLEARED_AT_ONCE);
        }
        buffer->cleared += CLEARED_AT_ONCE;
    }
}

bool chunk_buffer_has_nulls(const ChunkBuffer *buffer, size_t column) {
    const uint8_t *nulls = buffer->count > 0 ? buffer->columns.items[column].nulls : NULL;
    return nulls && memchr(nulls, 1, buffer->count);
}

void chunk_buffer_copy(const ChunkBuffer *buffer, Column *columns, size_t row) {
    for (size_t i = 0; buffer->count > 0 && i < buffer->columns.count; i++) {
        Column *column = &columns[i];
        const Target *own = &buffer->columns.items[i];
        memcpy((char *)column->cells + row * column->width, own->cells,
               buffer->count * column->width);
        if (column->nulls) {
            memcpy(column->nulls + row, own->nulls, buffer->count);
        }
    }
}

void chunk_buffer_free(ChunkBuffer *buffer) {
    memory_free(buffer->bytes);
    LIST_FREE(&buffer->columns);
}
