/* The operations in time on one table. */
#include "timeline.h"

bool spans_unite(Spans spans, Pieces *pieces, Error *error) {
    Timeline line;
    if (!timelines_of(&spans, 1, LASTING_IN_ROW_ORDER, false, &line, error)) {
        return false;
    }
    timeline_unite(&line, spans.groups->highest);
    bool fits = true;
    for (size_t i = 0; i < line.count; i++) {
        fits &= (Int128)line.spans[i].stop - line.spans[i].start <= INT64_MAX;
    }
    if (fits) {
        *pieces = pieces_new(line.count, spans.starts->count);
        for (size_t i = 0; i < line.count; i++) {
            pieces_set(pieces, i, line.spans[i].row, line.spans[i].start, line.spans[i].stop);
        }
    }
    timeline_free(&line);
    return fits || fail_on_overflow(error);
}

/* What is known of a span while later ones may lie in it. */
typedef struct {
    int64_t reached; /* the latest end of a child, or else its own start */
    int32_t below;   /* the span under it on its group's stack, from 1; or 0 */
    int32_t depth;
} Holder;

static bool holds(Span outer, Span inner) {
    return inner.start < outer.stop && inner.stop <= outer.stop;
}

static Nesting nesting_of_nulls(size_t rows) {
    Nesting nesting = {column_new_index(rows, rows), column_new(TYPE_INT, WIDTH_NARROW, rows, true),
                       column_new(TYPE_INT, WIDTH_WIDE, rows, true)};
    for (size_t row = 0; row < rows; row++) {
        column_set(&nesting.parents, row, 0, false);
        column_set(&nesting.depths, row, 0, false);
        column_set(&nesting.selves, row, 0, false);
    }
    return nesting;
}

/* Children come in order of their starts, and none lies in an earlier one. So each ends after those
 * before it, and covers anew all that lies past their end. */
static void adopt(Nesting *nesting, Span parent, Holder *holder, Span child) {
    int64_t from = child.start > holder->reached ? child.start : holder->reached;
    if (child.stop > from) {
        ((int64_t *)nesting->selves.cells)[parent.row - 1] -= child.stop - from;
        holder->reached = child.stop;
    }
    column_set(&nesting->parents, (size_t)child.row - 1, parent.row, true);
}

bool spans_nest(Spans spans, Nesting *nesting, Error *error) {
    Timeline line;
    if (!timelines_of(&spans, 1, ALL_LONGEST_FIRST, false, &line, error)) {
        return false;
    }
    *nesting = nesting_of_nulls(spans.starts->count);
    Holder *holders = memory_alloc(line.count, sizeof *holders);
    int32_t *tops = memory_zeroed(spans.groups->highest + 1, sizeof *tops);
    for (size_t i = 0; i < line.count; i++) {
        Span span = line.spans[i];
        int32_t top = tops[span.group];
        while (top && !holds(line.spans[top - 1], span)) {
            top = holders[top - 1].below;
        }
        holders[i] = (Holder){span.start, top, top ? holders[top - 1].depth + 1 : 0};
        tops[span.group] = (int32_t)i + 1;
        column_set(&nesting->depths, (size_t)span.row - 1, holders[i].depth, true);
        column_set(&nesting->selves, (size_t)span.row - 1, span.stop - span.start, true);
        if (top) {
            adopt(nesting, line.spans[top - 1], &holders[top - 1], span);
        }
    }
    memory_free(tops);
    memory_free(holders);
    timeline_free(&line);
    return true;
}

/* False for a row that takes no part. */
static bool read_span(Spans spans, size_t row, int64_t *start, Int128 *stop) {
    int64_t length;
    if (!column_get(spans.starts, row, start) || !column_get(spans.lengths, row, &length)) {
        return false;
    }
    *stop = (Int128)*start + length;
    return length >= 0;
}

/* From an instant to the next multiple of the width: 1 to `width`. */
static int64_t rest_of_bucket(int64_t instant, int64_t width) {
    int64_t rest = instant % width;
    return rest < 0 ? -rest : width - rest;
}

static bool count_cuts(Spans spans, int64_t width, size_t *total, Error *error) {
    *total = 0;
    for (size_t row = 0; row < spans.starts->count; row++) {
        int64_t start;
        Int128 stop;
        if (!read_span(spans, row, &start, &stop)) {
            continue;
        }
        if (stop > INT64_MAX) {
            return fail_on_overflow(error);
        }
        int64_t after_first = (int64_t)(stop - start) - rest_of_bucket(start, width);
        *total += 1 + (after_first > 0 ? divide_up((size_t)after_first, (size_t)width) : 0);
        if (*total > MAX_ROWS) {
            return fail_on_size(error);
        }
    }
    return true;
}

bool spans_cut(Spans spans, int64_t width, Pieces *pieces, Error *error) {
    size_t total;
    if (!count_cuts(spans, width, &total, error)) {
        return false;
    }
    *pieces = pieces_new(total, spans.starts->count);
    for (size_t row = 0, at = 0; row < spans.starts->count; row++) {
        int64_t start;
        Int128 stop;
        if (!read_span(spans, row, &start, &stop)) {
            continue;
        }
        for (int64_t room = rest_of_bucket(start, width); stop - start > room; room = width) {
            pieces_set(pieces, at++, (int32_t)row + 1, start, start + room);
            start += room;
        }
        pieces_set(pieces, at++, (int32_t)row + 1, start, (int64_t)stop);
    }
    return true;
}
