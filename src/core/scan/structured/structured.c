/* Reads JSON and CSV on all cores. Where an element starts depends on all that comes before it, so
 * each chunk guesses its first one. A chunk whose guess is not where the one before it stopped is
 * then read again from there. */
#include "lutra/parallel.h"
#include "lutra/typed.h"
#include "reading.h"

enum { CHUNK_BYTES = 1 << 20, BUDGET_PER_CHUNK = 1 << 26, BYTES_PER_ROW = 200 };

typedef struct {
    const char *first, *next; /* its first element, or NULL; and the first that it left */
    ChunkBuffer buffer;
    ElementTally tally;
    uint64_t escaped;
    size_t first_row;
} Chunk;

typedef struct {
    const Schema *schema;
    Source *source;
    Text text;
    Chunk *chunks;
    size_t chunk_count;
    Column *columns;
} Scan;

static Column column_type_at(const Schema *schema, const Source *source, size_t column) {
    ColumnSpec spec =
        column < schema->column_count ? schema->columns[column] : (ColumnSpec){VALUE_WRITTEN, 0};
    return column_type_for(spec, source);
}

static Target target_of(Column column) {
    return (Target){column.cells, column.nulls, NULL, column.type, column.width == WIDTH_NARROW};
}

static Column column_like(Column column_type, Source *source, size_t rows, bool nullable) {
    Column column = column_new(column_type.type, column_type.width, rows, nullable);
    column.source = column.type == TYPE_TEXT ? source_retain(source) : NULL;
    return column;
}

static const char *chunk_start(const Scan *scan, size_t index) {
    return scan->text.data + min_size(index * CHUNK_BYTES, scan->text.length);
}

/* Takes the elements that start in the chunk: from `first` on, or else from a guess. */
static void read_chunk(const Scan *scan, size_t index, const char *first) {
    const char *stop = chunk_start(scan, index + 1);
    Reading reading;
    reading_begin(&reading, scan->schema, scan->source);
    reading.start = scan->text.data;
    reading.end = scan->text.data + scan->text.length;
    reading.budget = BUDGET_PER_CHUNK;
    first = first ? first : reading.dialect->guess(&reading, chunk_start(scan, index), stop);
    reading.budget = BUDGET_PER_CHUNK;
    reading.buffer.expected = (size_t)(stop - chunk_start(scan, index)) / BYTES_PER_ROW;
    for (size_t i = 0; i <= scan->schema->column_count; i++) {
        LIST_ADD(&reading.buffer.columns, target_of(column_type_at(scan->schema, scan->source, i)));
    }
    const char *at = first;
    while (at && at < stop && !reading.tally.is_closed) {
        at = reading.dialect->take(&reading, at);
    }
    scan->chunks[index] = (Chunk){first, at, reading.buffer, reading.tally, reading.escaped, 0};
    reading_free(&reading);
}

static void read_from_guess(void *context, size_t index) {
    const Scan *scan = context;
    read_chunk(scan, index, index == 0 ? scan->text.data : NULL);
}

static void empty_chunk(Chunk *chunk) {
    chunk_buffer_free(&chunk->buffer);
    *chunk = (Chunk){0};
}

static void add_to_tally(ElementTally *total, const ElementTally *part) {
    total->first = total->rejected ? total->first : part->first;
    total->last = part->rejected ? part->last : total->last;
    total->used += part->used;
    total->ignored += part->ignored;
    total->rejected += part->rejected;
    total->is_closed = part->is_closed;
}

/* Leaves the chunks as one thread would have read them, one after the other. */
static ElementTally correct_guesses(const Scan *scan) {
    ElementTally total = {0};
    const char *at = scan->text.data;
    for (size_t i = 0; i < scan->chunk_count; i++) {
        Chunk *chunk = &scan->chunks[i];
        if (total.is_closed || at >= chunk_start(scan, i + 1) || parallel_cancelled()) {
            empty_chunk(chunk);
            continue;
        }
        if (chunk->first != at) {
            empty_chunk(chunk);
            read_chunk(scan, i, at);
        }
        chunk->first_row = total.used;
        add_to_tally(&total, &chunk->tally);
        at = chunk->next;
    }
    total.end = (size_t)(at - scan->source->data);
    return total;
}

static void copy_chunk(void *context, size_t index) {
    const Scan *scan = context;
    chunk_buffer_copy(&scan->chunks[index].buffer, scan->columns, scan->chunks[index].first_row);
}

static void fill_columns(Scan *scan, size_t rows) {
    uint64_t escaped = 0;
    for (size_t i = 0; i <= scan->schema->column_count; i++) {
        bool has_nulls = false;
        for (const Chunk *chunk = scan->chunks; chunk < scan->chunks + scan->chunk_count; chunk++) {
            has_nulls = has_nulls || chunk_buffer_has_nulls(&chunk->buffer, i);
            escaped |= chunk->escaped;
        }
        Column column_type = column_type_at(scan->schema, scan->source, i);
        scan->columns[i] = column_like(column_type, scan->source, rows, has_nulls);
    }
    parallel_for(scan->chunk_count, copy_chunk, scan);
    undo_escapes(scan->schema, escaped, scan->columns);
}

bool structured_scan(const Schema *schema, Source *source, Range range, Column *columns,
                     ElementTally *tally, Error *error) {
    Scan scan = {schema, source, source_text(source, range), .columns = columns};
    scan.chunk_count = divide_up(scan.text.length, CHUNK_BYTES);
    scan.chunks = memory_zeroed(scan.chunk_count, sizeof(Chunk));
    parallel_try(scan.chunk_count, read_from_guess, &scan);
    *tally = correct_guesses(&scan);
    if (tally->used <= MAX_ROWS) {
        fill_columns(&scan, tally->used);
    }
    for (size_t i = 0; i < scan.chunk_count; i++) {
        empty_chunk(&scan.chunks[i]);
    }
    memory_free(scan.chunks);
    return tally->used <= MAX_ROWS ||
           error_set(error, "has more than %zu records; split it", MAX_ROWS);
}

typedef struct {
    const Schema *schema;
    const Column *texts;
    Column *columns;
    Target targets[MAX_SCHEMA_ENTRIES];
    _Atomic uint64_t escaped;
} Application;

static void apply_to_batch(const Application *job, Reading *reading, size_t start, size_t count) {
    const Column *texts = job->texts;
    Vector cells;
    for (size_t i = 0; i < job->schema->column_count; i++) {
        column_clear(&job->columns[i], start, count);
    }
    column_read(texts, start, count, &cells);
    for (size_t i = 0; i < count; i++) {
        prefetch_text(texts->source, &cells, i, count);
        if (cells.states[i]) {
            continue;
        }
        Text text = cell_text(texts->type, texts->source, cells.cells[i]);
        reading->start = text.data;
        reading->end = text.data + text.length;
        if (reading->dialect->find(reading, text)) {
            store_values(reading, job->targets, start + i);
        }
    }
}

static void apply_to_rows(void *context, Range rows) {
    Application *job = context;
    Reading reading;
    reading_begin(&reading, job->schema, job->texts->source);
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        apply_to_batch(job, &reading, start, min_size(BATCH, rows.end - start));
    }
    job->escaped |= reading.escaped;
    reading_free(&reading);
}

void structured_apply(const Schema *schema, const Column *texts, Column *columns) {
    Application job = {schema, texts, .columns = columns};
    for (size_t i = 0; i < schema->column_count; i++) {
        Column column_type = column_type_at(schema, texts->source, i);
        columns[i] = column_like(column_type, texts->source, texts->count, true);
        job.targets[i] = target_of(columns[i]);
    }
    parallel_try_rows((Range){0, texts->count}, apply_to_rows, &job);
    undo_escapes(schema, job.escaped, columns);
}
