/* Runs a rule over the lines of a source, or the cells of a column, on all cores. */
#include "lutra/memory.h"
#include "lutra/parallel.h"
#include "match.h"
#include "token.h"

enum { CHUNK_BYTES = 1 << 18, ROWS_PER_TASK = 8 * BATCH };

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

static inline int64_t capture_cell(const Column *column, const Capture *capture) {
    if (column->type == TYPE_SYMBOL) {
        return symbol_intern_padded(capture->text);
    }
    if (column->type == TYPE_TEXT) {
        return span_cell((size_t)(capture->text.data - column->source->data), capture->text.length);
    }
    return capture->cell;
}

/* `alternative` is NULL for a row of nulls. */
static inline void store_row(Matches *matches, const Rule *rule, size_t row,
                             const Alternative *alternative, const Match *match) {
    uint64_t fields = alternative ? match->present : 0;
    for (size_t i = 0; i < rule->field_count; i++, fields >>= 1) {
        Column *column = &matches->fields[i];
        if (fields & 1) {
            column_set(column, row, capture_cell(column, &match->captures[i]), true);
        } else {
            column_set(column, row, 0, false);
        }
    }
    column_set(&matches->names, row, alternative ? alternative->name : 0, alternative != NULL);
}

static inline Text trimmed(Text text) {
    const char *end = text.data + text.length;
    while (end > text.data && is_blank(end[-1])) {
        end--;
    }
    return text_between(skip_blanks(text.data, end), end);
}

/* Lines are counted first, so that each chunk can fill its own stretch of the columns. */
typedef struct {
    size_t lines, first_row;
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
}

static inline void scan_line(const Scan *scan, Range line, size_t first_row, Tally *tally) {
    Text text = trimmed(source_text(scan->source, line));
    if (text.length == 0) {
        tally->ignored++;
        return;
    }
    Match match;
    bool fits = line.end - line.start <= MAX_TEXT_LENGTH;
    const Alternative *alternative = fits ? match_line(scan->rule, text, 0, &match) : NULL;
    if (!alternative) {
        tally->first_rejected = tally->rejected++ ? tally->first_rejected : line;
    } else if (alternative->ignore) {
        tally->ignored++;
    } else {
        size_t row = first_row + tally->used++;
        store_row(scan->matches, scan->rule, row, alternative, &match);
        column_set(&scan->matches->raw, row, span_cell(line.start, line.end - line.start), true);
    }
}

static void scan_chunk(void *context, size_t index) {
    const Scan *scan = context;
    const char *data = scan->source->data;
    Chunk *chunk = &scan->chunks[index];
    Range rest = scan->ranges[index];
    Tally tally = {0};
    /* Bounded by the count as well, because another process may change a mapped file. */
    for (size_t i = 0; i < chunk->lines && rest.start < rest.end; i++) {
        const char *newline = memchr(data + rest.start, '\n', rest.end - rest.start);
        Range line = {rest.start, newline ? (size_t)(newline - data) : rest.end};
        rest.start = line.end + 1;
        while (line.end > line.start && data[line.end - 1] == '\r') {
            line.end--;
        }
        scan_line(scan, line, chunk->first_row, &tally);
    }
    chunk->tally = tally;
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

/* Lines that gave no row left a gap at the end of their chunk's stretch. */
static void close_gaps(void *context, size_t index) {
    const Scan *scan = context;
    Column *column = nth_column(scan, index);
    column->count = 0;
    for (const Chunk *chunk = scan->chunks; chunk < scan->chunks + scan->chunk_count; chunk++) {
        move_cells(column->cells, column->width, chunk, column->count);
        move_cells((char *)column->nulls, 1, chunk, column->count);
        column->count += chunk->tally.used;
    }
}

static size_t assign_rows(const Scan *scan) {
    size_t rows = 0;
    for (size_t i = 0; i < scan->chunk_count; i++) {
        scan->chunks[i].first_row = rows;
        rows += scan->chunks[i].lines;
    }
    return rows;
}

static Tally total_tally(const Scan *scan) {
    Tally total = {0};
    for (size_t i = 0; i < scan->chunk_count; i++) {
        Tally part = scan->chunks[i].tally;
        total.first_rejected = total.rejected ? total.first_rejected : part.first_rejected;
        total.used += part.used;
        total.ignored += part.ignored;
        total.rejected += part.rejected;
    }
    return total;
}

static void fill_columns(Scan *scan, Source *source, size_t rows) {
    matches_new(scan->matches, scan->rule, source, rows, false);
    scan->matches->raw = column_new(TYPE_TEXT, WIDTH_WIDE, rows, false);
    scan->matches->raw.source = source_retain(source);
    parallel_for(scan->chunk_count, scan_chunk, scan);
    size_t columns = scan->rule->field_count + 2;
    if (scan->chunk_count > 1) {
        parallel_for(columns, close_gaps, scan);
        return;
    }
    for (size_t i = 0; i < columns; i++) {
        close_gaps(scan, i);
    }
}

bool rule_scan(const Rule *rule, Source *source, const Range *ranges, size_t range_count,
               Matches *matches, Tally *tally, Error *error) {
    Scan scan = {.rule = rule, .source = source, .matches = matches};
    scan.ranges = source_chunks(source, ranges, range_count, CHUNK_BYTES, &scan.chunk_count);
    scan.chunks = memory_zeroed(scan.chunk_count, sizeof(Chunk));
    parallel_for(scan.chunk_count, count_lines, &scan);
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

static void apply_to_batch(const Application *job, size_t start, size_t count) {
    enum { LOOK_AHEAD = 8 };
    const Column *texts = job->texts;
    Vector cells;
    Vector by;
    column_read(texts, start, count, &cells);
    if (job->by) {
        column_read(job->by, start, count, &by);
    }
    for (size_t i = 0; i < count; i++) {
        if (texts->source && i + LOOK_AHEAD < count) {
            __builtin_prefetch(texts->source->data + span_range(cells.cells[i + LOOK_AHEAD]).start);
        }
        Match match;
        const Alternative *alternative = NULL;
        if (!cells.states[i]) {
            Text text = trimmed(cell_text(texts->type, texts->source, cells.cells[i]));
            alternative = match_line(job->rule, text, job->by ? (Symbol)by.cells[i] : 0, &match);
        }
        bool used = alternative && !alternative->ignore;
        store_row(job->matches, job->rule, start + i, used ? alternative : NULL, &match);
    }
}

static void apply_task(void *context, size_t task) {
    const Application *job = context;
    size_t end = min_size((task + 1) * ROWS_PER_TASK, job->texts->count);
    for (size_t start = task * ROWS_PER_TASK; start < end; start += BATCH) {
        apply_to_batch(job, start, min_size(BATCH, end - start));
    }
}

void rule_apply(const Rule *rule, const Column *texts, const Column *by, Matches *matches) {
    matches_new(matches, rule, texts->source, texts->count, true);
    Application job = {rule, texts, by, matches};
    parallel_for(piece_count(texts->count, ROWS_PER_TASK), apply_task, &job);
}
