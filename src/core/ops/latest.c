/* For each row of one table, the latest of another's. */
#include "lutra/parallel.h"
#include "lutra/simd.h"
#include "timeline.h"

/* A table's rows in order of time, a batch at a time. One that is in order needs no timeline. */
typedef struct {
    Spans table;
    Timeline line;
    size_t taken; /* rows of the table, or spans of the timeline */
    Span batch[BATCH];
    const Span *next, *end;
} Walk;

VECTORISED static bool is_ascending(const Column *starts) {
    Vector vector;
    for (size_t start = 0; start + 1 < starts->count; start += BATCH - 1) {
        size_t count = min_size(BATCH, starts->count - start);
        column_read(starts, start, count, &vector);
        int64_t falls = 0;
        for (size_t i = 1; i < count; i++) {
            falls |= vector.cells[i] < vector.cells[i - 1];
        }
        if (falls) {
            return false;
        }
    }
    return true;
}

static void read_batch(Walk *walk) {
    size_t first = walk->taken;
    size_t count = min_size(BATCH, walk->table.starts->count - first);
    const int32_t *groups = (const int32_t *)walk->table.groups->cells + first;
    Vector starts;
    column_read(walk->table.starts, first, count, &starts);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        walk->batch[kept] = (Span){starts.cells[i], 0, groups[i], (int32_t)(first + i) + 1};
        kept += !starts.states[i] && groups[i] != NARROW_NULL;
    }
    walk->taken += count;
    walk->next = walk->batch;
    walk->end = walk->batch + kept;
}

/* Whether `next` is a span. */
INLINE bool has_next(Walk *walk) {
    while (walk->next == walk->end && walk->taken < walk->table.starts->count) {
        read_batch(walk);
    }
    return walk->next < walk->end;
}

static bool start_walk(Walk *walk, Spans table, Error *error) {
    walk->table = table;
    if (is_ascending(table.starts)) {
        return true;
    }
    if (!timelines_of(&table, 1, ALL_IN_ROW_ORDER, false, &walk->line, error)) {
        return false;
    }
    walk->taken = table.starts->count;
    walk->next = walk->line.spans;
    walk->end = walk->line.spans + walk->line.count;
    return true;
}

static bool is_placed_later(Spans right, int32_t right_row, Spans left, int32_t left_row) {
    int64_t place;
    int64_t left_place;
    return right.places && left.places && right.places->source == left.places->source &&
           column_get(right.places, (size_t)right_row - 1, &place) &&
           column_get(left.places, (size_t)left_row - 1, &left_place) &&
           span_range(place).start > span_range(left_place).start;
}

static void sweep(Walk *left, Walk *right, int32_t *found) {
    int32_t *latest = memory_zeroed(right->table.groups->highest + 1, sizeof *latest);
    for (; has_next(left); left->next++) {
        Span span = *left->next;
        for (; has_next(right) && right->next->start <= span.start; right->next++) {
            if (right->next->start == span.start &&
                is_placed_later(right->table, right->next->row, left->table, span.row)) {
                break;
            }
            latest[right->next->group] = right->next->row;
        }
        found[span.row - 1] = latest[span.group] ? latest[span.group] : NARROW_NULL;
    }
    memory_free(latest);
}

typedef struct {
    Spans tables[2];
    Walk walks[2];
    bool have_started[2];
    Error errors[2];
} Starting;

static void start_task(void *context, size_t side) {
    Starting *job = context;
    job->have_started[side] = start_walk(&job->walks[side], job->tables[side], &job->errors[side]);
}

/* A search pays while the right table stays in the cache, and is soon put in order. */
static bool suits_search(Spans left, Spans right) {
    enum { MOST_ROWS = 1 << 16, LEFT_ROWS_FOR_EACH = 8 };
    size_t count = right.starts->count;
    return !(left.places && right.places) && count <= MOST_ROWS &&
           count * LEFT_ROWS_FOR_EACH <= left.starts->count;
}

bool spans_latest(Spans left, Spans right, Column *rows, Error *error) {
    if (suits_search(left, right)) {
        return search_latest(left, right, rows, error);
    }
    Starting job = {.tables = {left, right}};
    parallel_for(2, start_task, &job);
    bool have_started = job.have_started[0] && job.have_started[1];
    if (have_started) {
        *rows = column_new_index(left.starts->count, right.starts->count);
        column_clear(rows, 0, rows->count);
        sweep(&job.walks[0], &job.walks[1], rows->cells);
    } else {
        *error = job.errors[job.have_started[0]];
    }
    timeline_free(&job.walks[0].line);
    timeline_free(&job.walks[1].line);
    return have_started;
}
