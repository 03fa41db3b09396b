/* The operations in time that relate two tables. */
#include "lutra/parallel.h"
#include "timeline.h"

enum { LEFT, RIGHT };

static bool is_placed_later(Spans right, int32_t right_row, Spans left, int32_t left_row) {
    int64_t place;
    int64_t left_place;
    return right.places && left.places && right.places->source == left.places->source &&
           column_get(right.places, (size_t)right_row - 1, &place) &&
           column_get(left.places, (size_t)left_row - 1, &left_place) &&
           span_range(place).start > span_range(left_place).start;
}

bool spans_latest(Spans left, Spans right, Column *rows, Error *error) {
    Timeline lines[2];
    if (!timelines_of((Spans[]){left, right}, 2, ALL_IN_ROW_ORDER, false, lines, error)) {
        return false;
    }
    *rows = column_new_index(left.starts->count, right.starts->count);
    int32_t *found = rows->cells;
    for (size_t row = 0; row < rows->count; row++) {
        found[row] = NARROW_NULL;
    }
    int32_t *latest = memory_zeroed(right.groups->highest + 1, sizeof *latest);
    const Span *next = lines[RIGHT].spans;
    const Span *end = next + lines[RIGHT].count;
    for (size_t i = 0; i < lines[LEFT].count; i++) {
        Span span = lines[LEFT].spans[i];
        for (; next < end && next->start <= span.start; next++) {
            if (next->start == span.start && is_placed_later(right, next->row, left, span.row)) {
                break;
            }
            latest[next->group] = next->row;
        }
        found[span.row - 1] = latest[span.group] ? latest[span.group] : NARROW_NULL;
    }
    memory_free(latest);
    timeline_free(&lines[LEFT]);
    timeline_free(&lines[RIGHT]);
    return true;
}

/* A sweep finds pieces in order of time, but they are wanted in the order of the left rows. So it
 * runs twice: to count the pieces of each left span, and then to put them in their places. */
typedef struct {
    Timeline lines[2];
    size_t highest_group;
    uint32_t *places; /* by left span: its count of pieces, and then the place of its next one */
    size_t total;
    Pieces *pieces; /* NULL while counting */
} Sweep;

INLINE void add_piece(Sweep *sweep, size_t left, int32_t other, int64_t start, int64_t stop) {
    uint32_t place = sweep->places[left]++;
    if (!sweep->pieces) {
        sweep->total++;
        return;
    }
    pieces_set(sweep->pieces, place, sweep->lines[LEFT].spans[left].row, start, stop);
    if (other) {
        ((int32_t *)sweep->pieces->others.cells)[place] = other;
    }
}

static bool should_stop(const Sweep *sweep) {
    return sweep->total > MAX_ROWS || (!sweep->pieces && parallel_cancelled());
}

/* Turns each left span's count into the place of its first piece. */
static void allot_places(Sweep *sweep, size_t rows) {
    Timeline line = sweep->lines[LEFT];
    uint32_t *by_row = memory_zeroed(rows + 1, sizeof *by_row);
    for (size_t i = 0; i < line.count; i++) {
        by_row[line.spans[i].row] = sweep->places[i];
    }
    for (size_t row = 1; row <= rows; row++) {
        by_row[row] += by_row[row - 1];
    }
    for (size_t i = 0; i < line.count; i++) {
        sweep->places[i] = by_row[line.spans[i].row - 1];
    }
    memory_free(by_row);
}

/* Frees the timelines. `other_rows` is the size of the right table, if pieces name its rows. */
static bool run_twice(Sweep *sweep, void (*run)(Sweep *), size_t rows, const size_t *other_rows,
                      Pieces *pieces, Error *error) {
    sweep->places = memory_zeroed(sweep->lines[LEFT].count, sizeof *sweep->places);
    run(sweep);
    bool goes_on = !should_stop(sweep);
    if (goes_on) {
        allot_places(sweep, rows);
        *pieces = pieces_new(sweep->total, rows);
        pieces->others = other_rows ? column_new_index(sweep->total, *other_rows) : (Column){0};
        sweep->pieces = pieces;
        run(sweep);
    }
    memory_free(sweep->places);
    timeline_free(&sweep->lines[LEFT]);
    timeline_free(&sweep->lines[RIGHT]);
    return goes_on || fail_on_size(error);
}

/* For each group, a list of spans in order of time. A span is its place in the timeline, from 1. */
typedef struct {
    int32_t *first, *last; /* by group; 0 for none */
    int32_t *next;         /* by span */
} Lists;

static Lists lists_new(size_t highest_group, size_t spans) {
    return (Lists){memory_zeroed(highest_group + 1, sizeof(int32_t)),
                   memory_zeroed(highest_group + 1, sizeof(int32_t)),
                   memory_alloc(spans + 1, sizeof(int32_t))};
}

static void lists_free(Lists lists) {
    memory_free(lists.first);
    memory_free(lists.last);
    memory_free(lists.next);
}

INLINE void lists_append(Lists lists, int32_t group, size_t index) {
    int32_t span = (int32_t)index + 1;
    *(lists.first[group] ? &lists.next[lists.last[group]] : &lists.first[group]) = span;
    lists.last[group] = span;
    lists.next[span] = 0;
}

/* A span that begins overlaps each of the other side's that is still open. Each step along the list
 * gives a piece or takes an ended span out, so none is wasted. */
INLINE void begin_span(Sweep *sweep, const Lists *open, int side, size_t index) {
    Span span = sweep->lines[side].spans[index];
    Lists others = open[!side];
    for (int32_t *link = &others.first[span.group]; *link;) {
        size_t other_index = (size_t)*link - 1;
        Span other = sweep->lines[!side].spans[other_index];
        if (other.stop <= span.start) {
            *link = others.next[*link];
            continue;
        }
        int64_t stop = other.stop < span.stop ? other.stop : span.stop;
        if (side == LEFT) {
            add_piece(sweep, index, other.row, span.start, stop);
        } else {
            add_piece(sweep, other_index, span.row, span.start, stop);
        }
        others.last[span.group] = *link;
        link = &others.next[*link];
    }
    lists_append(open[side], span.group, index);
}

static void sweep_overlaps(Sweep *sweep) {
    Timeline left = sweep->lines[LEFT];
    Timeline right = sweep->lines[RIGHT];
    Lists open[] = {lists_new(sweep->highest_group, left.count),
                    lists_new(sweep->highest_group, right.count)};
    for (size_t i = 0, k = 0; (i < left.count || k < right.count) && !should_stop(sweep);) {
        if (k == right.count || (i < left.count && left.spans[i].start <= right.spans[k].start)) {
            begin_span(sweep, open, LEFT, i++);
        } else {
            begin_span(sweep, open, RIGHT, k++);
        }
    }
    lists_free(open[LEFT]);
    lists_free(open[RIGHT]);
}

bool spans_intersect(Spans left, Spans right, Pieces *pieces, Error *error) {
    Sweep sweep = {.highest_group = right.groups->highest};
    return timelines_of((Spans[]){left, right}, 2, LASTING_IN_ROW_ORDER, false, sweep.lines,
                        error) &&
           run_twice(&sweep, sweep_overlaps, left.starts->count, &right.starts->count, pieces,
                     error);
}

/* The right timeline is united, so there is a gap between any two covers of a group. */
static void sweep_gaps(Sweep *sweep) {
    const Span *covers = sweep->lines[RIGHT].spans;
    Lists ahead = lists_new(sweep->highest_group, sweep->lines[RIGHT].count);
    for (size_t k = 0; k < sweep->lines[RIGHT].count; k++) {
        lists_append(ahead, covers[k].group, k);
    }
    for (size_t i = 0; i < sweep->lines[LEFT].count && !should_stop(sweep); i++) {
        Span span = sweep->lines[LEFT].spans[i];
        int32_t *first = &ahead.first[span.group];
        while (*first && covers[*first - 1].stop <= span.start) {
            *first = ahead.next[*first];
        }
        int64_t from = span.start;
        for (int32_t k = *first; k && covers[k - 1].start < span.stop; k = ahead.next[k]) {
            if (covers[k - 1].start > from) {
                add_piece(sweep, i, 0, from, covers[k - 1].start);
            }
            from = covers[k - 1].stop;
        }
        if (from < span.stop) {
            add_piece(sweep, i, 0, from, span.stop);
        }
    }
    lists_free(ahead);
}

bool spans_subtract(Spans left, Spans right, Pieces *pieces, Error *error) {
    Sweep sweep = {.highest_group = right.groups->highest};
    if (!timelines_of((Spans[]){left, right}, 2, LASTING_IN_ROW_ORDER, true, sweep.lines, error)) {
        return false;
    }
    timeline_unite(&sweep.lines[RIGHT], sweep.highest_group);
    return run_twice(&sweep, sweep_gaps, left.starts->count, NULL, pieces, error);
}
