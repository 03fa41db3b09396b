/* Reads JSON and CSV on all cores. Where an element starts depends on all that comes before it, so
 * each chunk guesses its first one. A chunk whose guess is not where the one before it stopped is
 * then read again from there. */
#include "lutra/parallel.h"
#include "reading.h"
#include "typed.h"

enum { CHUNK_BYTES = 1 << 20, BUDGET_PER_CHUNK = 1 << 26, BYTES_PER_ROW = 200 };

typedef struct {
    const char *first, *next; /* its first element, or NULL; and the first that it left */
    Tray tray;
    ElementTally tally;
    uint64_t escaped;
    size_t first_row;
} Chunk;

typedef struct {
    const Picks *picks;
    Source *source;
    Text text;
    Chunk *chunks;
    size_t chunk_count;
    Column *columns;
} Scan;

static Column shape_at(const Picks *picks, const Source *source, size_t column) {
    Pick pick = column < picks->column_count ? picks->columns[column] : (Pick){PICK_WRITTEN, 0};
    return shape_for(pick, source);
}

static Target target_of(Column column) {
    return (Target){column.cells, column.nulls, NULL, column.type, column.width == WIDTH_NARROW};
}

static Column column_like(Column shape, Source *source, size_t rows, bool nullable) {
    Column column = column_new(shape.type, shape.width, rows, nullable);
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
    reading_begin(&reading, scan->picks, scan->source);
    reading.start = scan->text.data;
    reading.end = scan->text.data + scan->text.length;
    reading.budget = BUDGET_PER_CHUNK;
    first = first ? first : reading.dialect->guess(&reading, chunk_start(scan, index), stop);
    reading.budget = BUDGET_PER_CHUNK;
    reading.tray.expected = (size_t)(stop - chunk_start(scan, index)) / BYTES_PER_ROW;
    for (size_t i = 0; i <= scan->picks->column_count; i++) {
        LIST_ADD(&reading.tray.columns, target_of(shape_at(scan->picks, scan->source, i)));
    }
    const char *at = first;
    while (at && at < stop && !reading.tally.is_closed) {
        at = reading.dialect->take(&reading, at);
    }
    scan->chunks[index] = (Chunk){first, at, reading.tray, reading.tally, reading.escaped, 0};
    reading_free(&reading);
}

static void read_from_guess(void *context, size_t index) {
    const Scan *scan = context;
    read_chunk(scan, index, index == 0 ? scan->text.data : NULL);
}

static void empty_chunk(Chunk *chunk) {
    tray_free(&chunk->tray);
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
    tray_copy(&scan->chunks[index].tray, scan->columns, scan->chunks[index].first_row);
}

static void fill_columns(Scan *scan, size_t rows) {
    uint64_t escaped = 0;
    for (size_t i = 0; i <= scan->picks->column_count; i++) {
        bool has_nulls = false;
        for (const Chunk *chunk = scan->chunks; chunk < scan->chunks + scan->chunk_count; chunk++) {
            has_nulls = has_nulls || tray_has_nulls(&chunk->tray, i);
            escaped |= chunk->escaped;
        }
        Column shape = shape_at(scan->picks, scan->source, i);
        scan->columns[i] = column_like(shape, scan->source, rows, has_nulls);
    }
    parallel_for(scan->chunk_count, copy_chunk, scan);
    undo_escapes(scan->picks, escaped, scan->columns);
}

bool structured_scan(const Picks *picks, Source *source, Range range, Column *columns,
                     ElementTally *tally, Error *error) {
    Scan scan = {picks, source, source_text(source, range), .columns = columns};
    scan.chunk_count = piece_count(scan.text.length, CHUNK_BYTES);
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
    const Picks *picks;
    const Column *texts;
    Column *columns;
    Target targets[MAX_PICKS];
    _Atomic uint64_t escaped;
} Application;

static void apply_to_batch(const Application *job, Reading *reading, size_t start, size_t count) {
    const Column *texts = job->texts;
    Vector cells;
    for (size_t i = 0; i < job->picks->column_count; i++) {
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
    reading_begin(&reading, job->picks, job->texts->source);
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        apply_to_batch(job, &reading, start, min_size(BATCH, rows.end - start));
    }
    job->escaped |= reading.escaped;
    reading_free(&reading);
}

void structured_apply(const Picks *picks, const Column *texts, Column *columns) {
    Application job = {picks, texts, .columns = columns};
    for (size_t i = 0; i < picks->column_count; i++) {
        Column shape = shape_at(picks, texts->source, i);
        columns[i] = column_like(shape, texts->source, texts->count, true);
        job.targets[i] = target_of(columns[i]);
    }
    parallel_try_rows((Range){0, texts->count}, apply_to_rows, &job);
    undo_escapes(picks, job.escaped, columns);
}
