#include "reading.h"

#include "lutra/parallel.h"
#include "lutra/typed.h"

/* On a span whose text has escapes. No span reaches this bit. */
#define MARK INT64_MIN

static const Dialect *dialect_of(const Schema *schema) {
    static const Dialect *const dialects[] = {
        [JSON_LINES] = &json_lines, [JSON_ARRAY] = &json_array, [CSV_RECORDS] = &csv_records};
    return dialects[schema->encoding];
}

void reading_begin(Reading *reading, const Schema *schema, const Source *source) {
    *reading = (Reading){schema, dialect_of(schema), .data = source ? source->data : NULL};
    for (size_t i = 0; i < schema->key_count; i++) {
        Text path = schema->keys[i].path;
        if (path.length > 0) {
            reading->keys_by_byte[(uint8_t)path.data[0]] |= (uint64_t)1 << i;
        }
    }
}

void reading_free(Reading *reading) {
    buffer_free(&reading->scratch);
}

static Text unescaped(const Dialect *dialect, Text text, Buffer *scratch) {
    scratch->length = 0;
    dialect->unescape(text, scratch);
    memset(buffer_room(scratch, TEXT_PADDING), 0, TEXT_PADDING);
    return buffer_text(scratch);
}

Text plain_text(Reading *reading, Value value) {
    return value.has_escapes ? unescaped(reading->dialect, value.text, &reading->scratch)
                             : value.text;
}

INLINE int64_t text_cell(Reading *reading, const Target *target, size_t column) {
    Value value = reading->values[column];
    if (reading->schema->columns[column].kind == VALUE_WRITTEN && value.is_quoted) {
        value = (Value){{value.text.data - 1, value.text.length + 2}, true, false};
    }
    if (target->type == TYPE_SYMBOL) {
        return symbol_intern_padded(plain_text(reading, value));
    }
    reading->escaped |= (uint64_t)value.has_escapes << column;
    return span_cell((size_t)(value.text.data - reading->data), value.text.length) |
           (value.has_escapes ? MARK : 0);
}

bool store_values(Reading *reading, const Target *targets, size_t row) {
    bool is_readable = true;
    for (uint64_t found = reading->found; found; found &= found - 1) {
        size_t column = (size_t)__builtin_ctzll(found);
        const Target *target = &targets[column];
        if (is_textual(target->type)) {
            store_cell(target, row, text_cell(reading, target, column));
            continue;
        }
        int64_t cell;
        Text text = plain_text(reading, reading->values[column]);
        ReadOutcome outcome = read_typed(reading->schema->columns[column], text, &cell);
        if (outcome == READ_CELL) {
            store_cell(target, row, cell);
        } else if (outcome == READ_NOTHING && is_readable) {
            is_readable = false;
            reading->unreadable = column;
        }
    }
    return is_readable;
}

typedef struct {
    const Dialect *dialect;
    const Column *spans;
    Column symbols;
} Undoing;

static void undo_in_rows(void *context, Range rows) {
    Undoing *job = context;
    Buffer scratch = {0};
    for (size_t row = rows.start; row < rows.end; row++) {
        int64_t cell;
        bool is_present = column_get(job->spans, row, &cell);
        Text text = source_text(job->spans->source, span_range(cell & ~MARK));
        text = cell & MARK ? unescaped(job->dialect, text, &scratch) : text;
        column_set(&job->symbols, row, is_present ? symbol_intern_padded(text) : 0, is_present);
    }
    buffer_free(&scratch);
}

void undo_escapes(const Schema *schema, uint64_t escaped, Column *columns) {
    for (; escaped && !parallel_cancelled(); escaped &= escaped - 1) {
        Column *spans = &columns[__builtin_ctzll(escaped)];
        Undoing job = {dialect_of(schema), spans, column_of_type(TYPE_SYMBOL, spans->count)};
        parallel_for_rows((Range){0, spans->count}, undo_in_rows, &job);
        column_release(spans);
        *spans = job.symbols;
    }
}

void add_element(Reading *reading, Text element) {
    const Schema *schema = reading->schema;
    ChunkBuffer *buffer = &reading->buffer;
    if (schema->required & ~reading->found) {
        reading->tally.ignored++;
        return;
    }
    if (buffer->count == buffer->cleared) {
        chunk_buffer_make_room(buffer, 1);
    }
    if (store_values(reading, buffer->columns.items, buffer->count)) {
        int64_t span = span_cell((size_t)(element.data - reading->data), element.length);
        store_cell(&buffer->columns.items[schema->column_count], buffer->count++, span);
        reading->tally.used++;
        return;
    }
    for (size_t i = 0; i < schema->column_count; i++) {
        clear_cells(&buffer->columns.items[i], buffer->count, 1);
    }
    reading->cursor.flaw = FLAW_VALUE;
    reading->cursor.flawed = reading->values[reading->unreadable].text.data;
    reject_element(reading, element);
}

void reject_element(Reading *reading, Text element) {
    const Cursor *cursor = &reading->cursor;
    size_t start = (size_t)(element.data - reading->data);
    bool is_too_long = cursor->flaw == FLAW_CUT && cursor->end < reading->end;
    reading->tally.last = (Damage){{start, start + element.length},
                                   is_too_long ? FLAW_LENGTH : cursor->flaw,
                                   (size_t)(cursor->flawed - reading->data),
                                   reading->unreadable};
    if (reading->tally.rejected++ == 0) {
        reading->tally.first = reading->tally.last;
    }
}

const char *after_failure(Reading *reading, const char *start) {
    const Cursor *cursor = &reading->cursor;
    reading->budget -= cursor->flawed - start;
    bool goes_back = reading->budget > 0 && cursor->flaw != FLAW_DEPTH;
    return goes_back || cursor->flawed == start ? start + 1 : cursor->flawed;
}
