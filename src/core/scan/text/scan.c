/* Runs a rule over the lines of a source, or the cells of a column, on all cores. */
#include "lines.h"
#include "lutra/memory.h"
#include "lutra/parallel.h"

enum { CHUNK_BYTES = 1 << 18, CLEARED_AT_ONCE = 128 };

/* Text fields are spans of `source`; with none to point into, they become symbols. */
static void matches_new(Matches *matches, const Rule *rule, Source *source, size_t rows,
                        bool all_nullable) {
    *matches = (Matches){.names = column_of_type(TYPE_SYMBOL, rows)};
    for (size_t i = 0; i < rule->field_count; i++) {
        Field field = rule->fields[i];
        Column *column = &matches->fields[i];
        *column = field.type == TYPE_TEXT && !source
                      ? column_of_type(TYPE_SYMBOL, rows)
                      : column_new(field.type, field.width, rows, all_nullable || field.nullable);
        column->source = column->type == TYPE_TEXT ? source_retain(source) : NULL;
    }
}

static Target target_of(const Column *column) {
    return (Target){column->cells, column->nulls, column->source ? column->source->data : NULL,
                    column->type, column->width == WIDTH_NARROW};
}

/* A matcher writes only the fields that it finds, so its rows must be null before. */
static void clear_matches(const Rule *rule, Matches *matches, size_t start, size_t count) {
    for (size_t i = 0; i < rule->field_count; i++) {
        column_clear(&matches->fields[i], start, count);
    }
    column_clear(&matches->names, start, count);
}

/* For a task of `count` lines. */
static void aim(Matcher *matcher, const Rule *rule, Matches *matches, size_t count, Input input) {
    matcher_begin(matcher, rule, count, input);
    matcher->names = matches->names.cells;
    for (size_t i = 0; i < rule->field_count; i++) {
        matcher->targets[i] = target_of(&matches->fields[i]);
    }
}

/* Lines are counted first, so that each chunk can fill its own range of the columns. */
typedef struct {
    size_t lines, first_row;
    size_t room; /* rows in its range: one for each line, unless it is known to need fewer */
    Tally tally;
} Chunk;

typedef struct {
    const Rule *rule;
    const Source *source;
    Range *ranges;
    Chunk *chunks;
    size_t chunk_count;
    Matches *matches;
} Scan;

static void count_lines(void *context, size_t index) {
    Scan *scan = context;
    Text text = source_text(scan->source, scan->ranges[index]);
    scan->chunks[index].lines = text_count_newlines(text) + (text.data[text.length - 1] != '\n');
    scan->chunks[index].room = scan->chunks[index].lines;
}

static void scan_chunk(void *context, size_t index) {
    const Scan *scan = context;
    Chunk *chunk = &scan->chunks[index];
    Lines lines = {scan->source->data, .rest = scan->ranges[index],
                   .ignores_tabbed = scan->rule->ignores_tabbed};
    Matcher matcher;
    aim(&matcher, scan->rule, scan->matches, chunk->room, INPUT_LINES);
    /* Rows that no line fills are never touched, and so cost no memory. */
    size_t cleared = chunk->first_row;
    /* Bounded by the room as well, because another process may change a mapped file. */
    size_t end = chunk->first_row + chunk->room;
    for (size_t row = chunk->first_row; lines.rest.start < lines.rest.end && row < end;) {
        if (row + LINES_AHEAD > cleared) {
            size_t more = min_size(CLEARED_AT_ONCE, end - cleared);
            clear_matches(scan->rule, scan->matches, cleared, more);
            cleared += more;
        }
        row = match_lines(&matcher, &lines, scan->matches->raw.cells, row, end);
    }
    chunk->tally = lines.tally;
}

static void move_cells(char *cells, size_t width, const Chunk *chunk, size_t to) {
    if (cells && to != chunk->first_row) {
        memmove(cells + to * width, cells + chunk->first_row * width, chunk->tally.used * width);
    }
}

static Column *nth_column(const Scan *scan, size_t index) {
    Matches *matches = scan->matches;
    return index == 0 ? &matches->raw : index == 1 ? &matches->names : &matches->fields[index - 2];
}

/* Lines that gave no row left a gap at the end of their chunk's range. */
static void close_gaps(void *context, size_t index) {
    const Scan *scan = context;
    Column *column = nth_column(scan, index);
    column->count = 0;
    for (const Chunk *chunk = scan->chunks; chunk < scan->chunks + scan->chunk_count; chunk++) {
        move_cells(column->cells, column->width, chunk, column->count);
        move_cells((char *)column->nulls, 1, chunk, column->count);
        column->count += chunk->tally.used;
    }
    column_forget_nulls_if_none(column);
}

static size_t assign_rows(const Scan *scan) {
    size_t rows = 0;
    for (size_t i = 0; i < scan->chunk_count; i++) {
        scan->chunks[i].first_row = rows;
        rows += scan->chunks[i].room;
    }
    return rows;
}

static Tally total_tally(const Scan *scan) {
    Tally total = {0};
    for (size_t i = 0; i < scan->chunk_count; i++) {
        tally_add(&total, scan->chunks[i].tally);
    }
    return total;
}

static void fill_columns(Scan *scan, Source *source, size_t rows) {
    matches_new(scan->matches, scan->rule, source, rows, false);
    scan->matches->raw = column_new(TYPE_TEXT, WIDTH_WIDE, rows, false);
    scan->matches->raw.source = source_retain(source);
    parallel_try(scan->chunk_count, scan_chunk, scan);
    size_t columns = scan->rule->field_count + 2;
    if (scan->chunk_count > 1) {
        parallel_for(columns, close_gaps, scan);
        return;
    }
    for (size_t i = 0; i < columns; i++) {
        close_gaps(scan, i);
    }
}

enum { SOME_OF = 8 };

/* The rows that some lines give, found by scanning them alone. */
static size_t rows_of(const Rule *rule, Source *source, Range range, size_t lines) {
    Matches matches;
    Chunk chunk = {.lines = lines, .room = lines};
    Scan alone = {rule, source, &range, &chunk, 1, &matches};
    fill_columns(&alone, source, lines);
    for (size_t i = 0; i < rule->field_count + 2; i++) {
        column_release(nth_column(&alone, i));
    }
    return chunk.tally.used;
}

/* Whether the first lines of a chunk give many rows. */
static bool starts_with_rows(const Scan *scan, Source *source, size_t index) {
    enum { SAMPLE_BYTES = 4096 };
    Range sample = scan->ranges[index];
    sample.end = min_size(sample.end, sample.start + SAMPLE_BYTES);
    size_t lines = text_count_newlines(source_text(source, sample)) + 1;
    return rows_of(scan->rule, source, sample, lines) > lines / SOME_OF;
}

/* Room for short lines costs many times their bytes, and they are often blank or rubbish. So their
 * rows are counted first, until a chunk shows that short lines are this format's own. */
static void spare_room(const Scan *scan, Source *source) {
    enum { SHORT_LINE = 24, FEW_CHUNKS = 4 };
    for (size_t i = 0; scan->chunk_count > FEW_CHUNKS && i < scan->chunk_count; i++) {
        Chunk *chunk = &scan->chunks[i];
        if (chunk->lines * SHORT_LINE > CHUNK_BYTES) {
            if (starts_with_rows(scan, source, i)) {
                return;
            }
            /* A line that fails is tried in a row too. */
            chunk->room = rows_of(scan->rule, source, scan->ranges[i], chunk->lines) + 1;
        }
    }
}

bool rule_scan(const Rule *rule, Source *source, const Range *ranges, size_t range_count,
               Matches *matches, Tally *tally, Error *error) {
    Scan scan = {.rule = rule, .source = source, .matches = matches};
    scan.ranges = source_chunks(source, ranges, range_count, CHUNK_BYTES, &scan.chunk_count);
    scan.chunks = memory_zeroed(scan.chunk_count, sizeof(Chunk));
    parallel_try(scan.chunk_count, count_lines, &scan);
    spare_room(&scan, source);
    size_t rows = assign_rows(&scan);
    if (rows <= MAX_ROWS) {
        fill_columns(&scan, source, rows);
        *tally = total_tally(&scan);
    }
    memory_free(scan.ranges);
    memory_free(scan.chunks);
    return rows <= MAX_ROWS || error_set(error, "has more than %zu lines; split it", MAX_ROWS);
}

typedef struct {
    const Rule *rule;
    const Column *texts, *by;
    Matches *matches;
} Application;

static void apply_to_batch(const Application *job, Matcher *matcher, size_t start, size_t count) {
    const Column *texts = job->texts;
    Vector cells;
    Vector by;
    clear_matches(job->rule, job->matches, start, count);
    column_read(texts, start, count, &cells);
    if (job->by) {
        column_read(job->by, start, count, &by);
    }
    for (size_t i = 0; i < count; i++) {
        prefetch_text(texts->source, &cells, i, count);
        if (!cells.states[i]) {
            Text text = trimmed(cell_text(texts->type, texts->source, cells.cells[i]));
            match_into(matcher, text, job->by ? (Symbol)by.cells[i] : 0, start + i);
        }
    }
}

static void apply_task(void *context, Range rows) {
    const Application *job = context;
    Matcher matcher;
    aim(&matcher, job->rule, job->matches, rows.end - rows.start,
        job->texts->source ? INPUT_SPANS : INPUT_SYMBOLS);
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        apply_to_batch(job, &matcher, start, min_size(BATCH, rows.end - start));
    }
}

void rule_apply(const Rule *rule, const Column *texts, const Column *by, Matches *matches) {
    matches_new(matches, rule, texts->source, texts->count, true);
    Application job = {rule, texts, by, matches};
    parallel_try_rows((Range){0, texts->count}, apply_task, &job);
}
