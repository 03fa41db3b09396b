/* Writes a pack. */
#include "packed.h"
#include "render.h"

static Kind kind_of(const Column *column) {
    bool is_small = column_is_small(column) && column->type == TYPE_INT;
    Width width = is_small || column->type == TYPE_SYMBOL ? WIDTH_NARROW : WIDTH_WIDE;
    width = column->type <= TYPE_BOOL ? WIDTH_BYTE : width;
    return (Kind){(uint8_t)column->type, (uint8_t)width, (uint8_t)column->unit};
}

static void add_bytes(Buffer *buffer, const void *bytes, size_t size) {
    buffer_add(buffer, (Text){bytes, size});
}

static void add_small_numbers(Buffer *buffer, const Column *column, Range rows) {
    int32_t room[CHUNK_ROWS];
    size_t count = rows.end - rows.start;
    add_bytes(buffer, column_read_small(column, rows.start, count, room), count * sizeof *room);
}

static void add_wide_numbers(Buffer *buffer, const Column *column, Range rows) {
    uint8_t nulls[CHUNK_ROWS];
    Vector vector;
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        size_t count = min_size(BATCH, rows.end - start);
        column_read(column, start, count, &vector);
        add_bytes(buffer, vector.cells, count * sizeof *vector.cells);
        memcpy(nulls + (start - rows.start), vector.states, count);
    }
    add_bytes(buffer, nulls, rows.end - rows.start);
}

/* A text that a chunk holds already. */
typedef struct {
    int64_t cell;
    int32_t row; /* in the chunk, from 1; 0 for none */
} Earlier;

enum { EARLIER_BITS = 12 };

/* How many rows back the same text is, or 0 if it is not remembered. */
INLINE int32_t rows_back(Earlier *earlier, const Column *column, int64_t cell, int32_t row) {
    Text text = column->type == TYPE_TEXT ? cell_text(TYPE_TEXT, column->source, cell) : TEXT("");
    uint64_t hash = column->type == TYPE_TEXT ? XXH3_64bits(text.data, text.length)
                                              : (uint64_t)cell * 0x9e3779b97f4a7c15U;
    Earlier *slot = &earlier[hash >> (64 - EARLIER_BITS)];
    bool is_same = slot->row && slot->cell == cell;
    if (slot->row && column->type == TYPE_TEXT) {
        Text other = cell_text(TYPE_TEXT, column->source, slot->cell);
        is_same = other.length == text.length && memcmp(other.data, text.data, text.length) == 0;
    }
    if (!is_same) {
        *slot = (Earlier){cell, row};
    }
    return row - slot->row;
}

static void add_texts(Buffer *buffer, const Column *column, Range rows) {
    Earlier earlier[1 << EARLIER_BITS] = {0};
    int32_t marks[CHUNK_ROWS];
    size_t marks_at = buffer->length;
    size_t marks_size = (rows.end - rows.start) * sizeof *marks;
    buffer_room(buffer, marks_size);
    buffer->length += marks_size;
    int32_t done = 0;
    Vector vector;
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        size_t count = min_size(BATCH, rows.end - start);
        column_read(column, start, count, &vector);
        for (size_t i = 0; i < count; i++, done++) {
            prefetch_text(column->source, &vector, i, count);
            marks[done] = vector.states[i] ? NARROW_NULL
                                           : -rows_back(earlier, column, vector.cells[i], done + 1);
            if (marks[done] == 0) {
                Text text = cell_text(column->type, column->source, vector.cells[i]);
                marks[done] = (int32_t)text.length;
                buffer_add(buffer, text);
            }
        }
    }
    memcpy(buffer->data + marks_at, marks, marks_size);
}

static void add_cells(Buffer *buffer, const Column *column, Range rows) {
    if (is_textual(column->type)) {
        add_texts(buffer, column, rows);
    } else if (kind_of(column).width == WIDTH_WIDE) {
        add_wide_numbers(buffer, column, rows);
    } else if (column->type != TYPE_NULL) {
        add_small_numbers(buffer, column, rows);
    }
}

static void format_block(const void *context, size_t block, Buffer *buffer) {
    const Pack *pack = context;
    Seal seal = {0};
    add_bytes(buffer, &seal, sizeof seal);
    if (block == HEAD_BLOCK) {
        add_bytes(buffer, &(Head){pack->rows, pack->width}, sizeof(Head));
        buffer_add(buffer, pack->label);
    }
    for (size_t i = 0; block != HEAD_BLOCK && i < pack->width; i++) {
        if (block == KINDS_BLOCK) {
            Kind kind = kind_of(&pack->columns[i]);
            add_bytes(buffer, &kind, sizeof kind);
        } else {
            add_cells(buffer, &pack->columns[i], rows_of_block(pack, block));
        }
    }
    seal.size = buffer->length - sizeof seal;
    seal.hash = XXH3_64bits_withSeed(buffer->data + sizeof seal, seal.size, block);
    memcpy(buffer->data, &seal, sizeof seal);
}

bool pack_write(FILE *file, const Pack *pack, Error *error) {
    size_t blocks = FIRST_CHUNK + divide_up(pack->rows, CHUNK_ROWS);
    return render_chunks(file, blocks, format_block, pack, 0, error);
}
