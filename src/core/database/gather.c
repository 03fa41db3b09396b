/* From SQLite's values to cells. A column's declared type means nothing, so each value is asked. */
#include "gather.h"

#include <stdio.h>

#include "lutra/typed.h"

enum { CHUNK_ROWS = 1 << 14, LONGEST_DOUBLE = 32 };

static bool is_span(ColumnSpec spec) {
    return spec.kind == VALUE_TEXT || spec.kind == VALUE_WRITTEN;
}

static Text text_of(sqlite3_value *value) {
    const char *data = (const char *)sqlite3_value_text(value);
    return data ? (Text){data, (size_t)sqlite3_value_bytes(value)} : TEXT("");
}

static ReadOutcome parse(Gathering *gathering, ColumnSpec spec, Text text, int64_t *cell) {
    gathering->padded.length = 0;
    char *copy = buffer_room(&gathering->padded, text.length + TEXT_PADDING);
    memcpy(copy, text.data, text.length);
    memset(copy + text.length, 0, TEXT_PADDING);
    return read_typed(spec, (Text){copy, text.length}, cell);
}

static ReadOutcome convert(Gathering *gathering, ColumnSpec spec, sqlite3_value *value,
                           int64_t *cell) {
    int stored = sqlite3_value_type(value);
    bool is_text = spec.kind == VALUE_NAME || is_span(spec);
    if (stored == SQLITE_INTEGER && spec.kind == VALUE_UINT) {
        *cell = sqlite3_value_int64(value);
        return READ_CELL;
    }
    if (stored == SQLITE_FLOAT && !is_text) {
        char digits[LONGEST_DOUBLE]; /* SQLite's own text has too few */
        int length = snprintf(digits, sizeof digits, "%.17g", sqlite3_value_double(value));
        return parse(gathering, spec, (Text){digits, (size_t)length}, cell);
    }
    Text text = text_of(value);
    gathering->allowance -= text.length < gathering->allowance ? text.length : gathering->allowance;
    if (!is_text) {
        return parse(gathering, spec, text, cell);
    }
    if (is_span(spec)) {
        *cell = span_cell(gathering->texts.length, text.length);
        buffer_add(&gathering->texts, text);
    } else {
        *cell = symbol_intern(text);
    }
    return READ_CELL;
}

INLINE ReadOutcome read_value(Gathering *gathering, ColumnSpec spec, sqlite3_value *value,
                              int64_t *cell) {
    int stored = sqlite3_value_type(value);
    if (stored == SQLITE_INTEGER &&
        (spec.kind == VALUE_INT || (spec.kind == VALUE_DECIMAL && spec.scale == 0))) {
        *cell = sqlite3_value_int64(value);
        return READ_CELL;
    }
    return stored == SQLITE_NULL ? READ_NULL : convert(gathering, spec, value, cell);
}

/* Until the end every cell counts as an integer, so that chunks are as narrow as they can be. */
static void keep_chunks(Gathering *gathering) {
    for (size_t i = 0; i < gathering->schema->column_count; i++) {
        Gathered *column = &gathering->columns[i];
        Column filled = column->chunk; /* borrowed */
        filled.count = gathering->filled;
        if (!memchr(filled.nulls, true, filled.count)) {
            filled.nulls = NULL;
        }
        LIST_ADD(&column->full, column_concat(&filled, 1));
    }
    gathering->filled = 0;
}

void gather_start(Gathering *gathering, const Schema *schema, size_t allowance) {
    *gathering = (Gathering){.schema = schema, .allowance = allowance};
    for (size_t i = 0; i < schema->column_count; i++) {
        gathering->columns[i].chunk = column_new(TYPE_INT, WIDTH_WIDE, CHUNK_ROWS, true);
    }
}

bool gather_row(Gathering *gathering, sqlite3_value **values) {
    const Schema *schema = gathering->schema;
    size_t count = schema->column_count;
    if (gathering->allowance < count || gathering->columns->full.count == MAX_ROWS / CHUNK_ROWS) {
        return false;
    }
    gathering->allowance -= count;
    size_t row = gathering->filled;
    for (size_t i = 0; i < count; i++) {
        int64_t cell = 0;
        ReadOutcome read = read_value(gathering, schema->columns[i], values[i], &cell);
        if (read != READ_CELL && (read == READ_NOTHING || schema->required >> i & 1)) {
            if (gathering->outcome.rejected++ == 0) {
                gathering->outcome.first_column = i;
            }
            return true;
        }
        const Column *chunk = &gathering->columns[i].chunk;
        ((int64_t *)chunk->cells)[row] = cell;
        chunk->nulls[row] = read == READ_NULL;
    }
    if (++gathering->filled == CHUNK_ROWS) {
        keep_chunks(gathering);
    }
    return true;
}

/* Integers that are the cells of another type, as a column of that type. */
static Column retyped(const Column *cells, Type type, Source *texts) {
    Column column = column_of_type(type, cells->count);
    column.source = type == TYPE_TEXT ? source_retain(texts) : NULL;
    for (size_t start = 0; start < column.count; start += BATCH) {
        size_t count = column.count - start < BATCH ? column.count - start : BATCH;
        Vector vector;
        column_read(cells, start, count, &vector);
        column_write(&column, start, count, &vector);
    }
    return column;
}

void gather_finish(Gathering *gathering, Symbol file, Column *results) {
    keep_chunks(gathering);
    Text text = buffer_text(&gathering->texts);
    Source *texts = source_in_memory(text.length, (Origin){.file = file, .is_unpacked = true});
    memcpy((char *)texts->data, text.data, text.length);
    for (size_t i = 0; i < gathering->schema->column_count; i++) {
        Gathered *column = &gathering->columns[i];
        Column cells = column_concat(column->full.items, column->full.count);
        Type type = column_type_for(gathering->schema->columns[i], texts).type;
        results[i] = type == TYPE_INT ? column_share(&cells) : retyped(&cells, type, texts);
        column_release(&cells);
        column_release(&column->chunk);
        for (size_t part = 0; part < column->full.count; part++) {
            column_release(&column->full.items[part]);
        }
        LIST_FREE(&column->full);
    }
    source_release(texts);
    buffer_free(&gathering->texts);
    buffer_free(&gathering->padded);
}
