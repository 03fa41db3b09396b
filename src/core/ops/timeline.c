#include "timeline.h"

#include <stdlib.h>

#include "lutra/parallel.h"
#include "sort.h"

#define SIGN_BIT ((uint64_t)1 << 63)

typedef struct {
    Spans table;
    Selection selection;
    bool keeps_ungrouped;
    Timeline timeline;
    bool overflows;
} Making;

/* Lists the spans that take part, in row order. Returns whether their starts ascend. */
static bool list_spans(Making *job) {
    const int32_t *groups = job->table.groups->cells;
    size_t rows = job->table.starts->count;
    int64_t shortest = job->selection == LASTING_IN_ROW_ORDER;
    Span *spans = memory_alloc(rows, sizeof(Span));
    size_t count = 0;
    Span last = {INT64_MIN, INT64_MAX, 0, 0};
    bool in_order = true;
    Vector starts;
    Vector lengths;
    for (size_t first = 0; first < rows; first += BATCH) {
        size_t size = min_size(BATCH, rows - first);
        column_read(job->table.starts, first, size, &starts);
        column_read(job->table.lengths, first, size, &lengths);
        for (size_t i = 0; i < size; i++) {
            bool is_grouped = groups[first + i] != NARROW_NULL;
            if (starts.states[i] || lengths.states[i] || lengths.cells[i] < shortest ||
                !(is_grouped || job->keeps_ungrouped)) {
                continue;
            }
            Span span = {starts.cells[i], 0, is_grouped ? groups[first + i] : 0,
                         (int32_t)(first + i) + 1};
            job->overflows |= __builtin_add_overflow(span.start, lengths.cells[i], &span.stop);
            in_order &= span.start >= last.start;
            spans[count++] = last = span;
        }
    }
    job->timeline = (Timeline){spans, count};
    return in_order;
}

/* Each span's place in the list, from 1, in the wanted order. The caller frees it. */
static int32_t *sorted_places(Timeline timeline, bool longest_first) {
    Items items = items_new(timeline.count);
    Items spare = items_new(timeline.count);
    for (size_t i = 0; i < timeline.count; i++) {
        items.rows[i] = (int32_t)i + 1;
    }
    if (longest_first) {
        for (size_t i = 0; i < timeline.count; i++) {
            items.keys[i] = ~((uint64_t)timeline.spans[i].stop - (uint64_t)timeline.spans[i].start);
        }
        items_sort(items, spare, timeline.count);
    }
    for (size_t i = 0; i < timeline.count; i++) {
        items.keys[i] = (uint64_t)timeline.spans[items.rows[i] - 1].start ^ SIGN_BIT;
    }
    items_sort(items, spare, timeline.count);
    items_free(spare);
    memory_free(items.keys);
    return items.rows;
}

static int compare_lengths(const void *first, const void *second) {
    const Span *a = first;
    const Span *b = second;
    return a->stop == b->stop ? a->row - b->row : (a->stop < b->stop) - (a->stop > b->stop);
}

static void order_ties(Timeline timeline) {
    for (size_t start = 0, end = 1; end <= timeline.count; end++) {
        if (end == timeline.count || timeline.spans[end].start != timeline.spans[start].start) {
            if (end - start > 1) {
                qsort(timeline.spans + start, end - start, sizeof(Span), compare_lengths);
            }
            start = end;
        }
    }
}

static void make_timeline(void *context, size_t index) {
    Making *job = (Making *)context + index;
    if (list_spans(job)) {
        if (job->selection == ALL_LONGEST_FIRST) {
            order_ties(job->timeline);
        }
        return;
    }
    int32_t *places = sorted_places(job->timeline, job->selection == ALL_LONGEST_FIRST);
    Span *sorted = memory_alloc(job->timeline.count, sizeof(Span));
    for (size_t i = 0; i < job->timeline.count; i++) {
        sorted[i] = job->timeline.spans[places[i] - 1];
    }
    memory_free(places);
    memory_free(job->timeline.spans);
    job->timeline.spans = sorted;
}

bool timelines_of(const Spans *tables, size_t count, Selection selection, bool keeps_ungrouped,
                  Timeline *timelines, Error *error) {
    Making jobs[2] = {0};
    for (size_t i = 0; i < count; i++) {
        jobs[i] = (Making){tables[i], selection, .keeps_ungrouped = keeps_ungrouped && i == 0};
    }
    parallel_for(count, make_timeline, jobs);
    bool fits = !jobs[0].overflows && !jobs[1].overflows;
    for (size_t i = 0; i < count; i++) {
        timelines[i] = jobs[i].timeline;
        /* A cancelled sort leaves any order, which no sweep may meet. */
        timelines[i].count = parallel_cancelled() ? 0 : timelines[i].count;
        if (!fits) {
            timeline_free(&timelines[i]);
        }
    }
    return fits || fail_on_overflow(error);
}

void timeline_free(Timeline *timeline) {
    memory_free(timeline->spans);
    *timeline = (Timeline){0};
}

void timeline_unite(Timeline *timeline, size_t highest_group) {
    Span **latest = memory_zeroed(highest_group + 1, sizeof(Span *));
    size_t count = 0;
    for (size_t i = 0; i < timeline->count; i++) {
        Span span = timeline->spans[i];
        Span *covered = latest[span.group];
        if (covered && span.start <= covered->stop) {
            covered->stop = span.stop > covered->stop ? span.stop : covered->stop;
        } else {
            latest[span.group] = &timeline->spans[count];
            timeline->spans[count++] = span;
        }
    }
    timeline->count = count;
    memory_free(latest);
}

bool fail_on_overflow(Error *error) {
    return error_set(error, "overflow: the end or length of a span does not fit in 64 bits");
}

bool fail_on_size(Error *error) {
    return error_set(error, "the result would have more than %zu rows", MAX_ROWS);
}

Pieces pieces_new(size_t count, size_t rows) {
    return (Pieces){.rows = column_new_index(count, rows),
                    .starts = column_new(TYPE_INT, WIDTH_WIDE, count, false),
                    .lengths = column_new(TYPE_INT, WIDTH_WIDE, count, false)};
}
