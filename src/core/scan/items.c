#include "lutra/items.h"

#include "lutra/parallel.h"

/* Parents differ widely in size, so work is shared out by bytes. Each row counts as some too. */
enum { BYTES_PER_CHUNK = 1 << 18, BYTES_PER_ROW = 16 };

typedef struct {
    const Column *parents;
    const ItemWalk *walk;
    Items *items;
    RangeList chunks;
    int32_t *counts; /* of each parent's items */
    size_t *before;  /* for each chunk, the items before it */
} Finding;

static bool parent_at(const Finding *job, size_t row, Parent *parent) {
    int64_t cell;
    bool is_present = column_get(job->parents, row, &cell);
    *parent = (Parent){row, span_range(is_present ? cell : 0)};
    return is_present;
}

static void cut_into_chunks(Finding *job) {
    size_t start = 0;
    size_t bytes = 0;
    for (size_t row = 0; row < job->parents->count; row++) {
        Parent parent;
        parent_at(job, row, &parent);
        bytes += parent.bytes.end - parent.bytes.start + BYTES_PER_ROW;
        if (bytes >= BYTES_PER_CHUNK || row + 1 == job->parents->count) {
            LIST_ADD(&job->chunks, (Range){start, row + 1});
            start = row + 1;
            bytes = 0;
        }
    }
}

static void count_chunk(void *context, size_t chunk) {
    const Finding *job = context;
    size_t total = 0;
    for (size_t row = job->chunks.items[chunk].start; row < job->chunks.items[chunk].end; row++) {
        Parent parent;
        ItemCount found = {0};
        if (parent_at(job, row, &parent)) {
            found = job->walk->count(job->walk->context, parent);
        }
        job->counts[row] = (int32_t)found.count;
        column_set(&job->items->damaged, row, found.is_damaged, true);
        total += found.count;
    }
    job->before[chunk + 1] = total;
}

static void fill_chunk(void *context, size_t chunk) {
    const Finding *job = context;
    int32_t *parents = job->items->parents.cells;
    Range items = {job->before[chunk], job->before[chunk]};
    for (size_t row = job->chunks.items[chunk].start; row < job->chunks.items[chunk].end; row++) {
        items = (Range){items.end, items.end + (size_t)job->counts[row]};
        for (size_t item = items.start; item < items.end; item++) {
            parents[item] = (int32_t)row + 1;
        }
        Parent parent;
        if (items.start < items.end && parent_at(job, row, &parent)) {
            job->walk->fill(job->walk->context, parent, items, job->items->spans.cells);
        }
    }
}

static void fill(Finding *job, size_t total) {
    Source *source = job->parents->source;
    job->items->parents = column_new_index(total, job->parents->count);
    job->items->spans = column_constant(TYPE_NULL, 0, 0);
    if (source) {
        job->items->spans = column_new(TYPE_TEXT, WIDTH_WIDE, total, false);
        job->items->spans.source = source_retain(source);
    }
    if (job->walk->prepare) {
        job->walk->prepare(job->walk->context, total);
    }
    parallel_for(job->chunks.count, fill_chunk, job);
}

bool items_find(const Column *parents, const ItemWalk *walk, Items *items, Error *error) {
    items->counts = column_new(TYPE_INT, WIDTH_NARROW, parents->count, false);
    Finding job = {parents, walk, items, .counts = items->counts.cells};
    cut_into_chunks(&job);
    job.before = memory_zeroed(job.chunks.count + 1, sizeof(size_t));
    items->damaged = column_of_type(TYPE_BOOL, parents->count);
    parallel_for(job.chunks.count, count_chunk, &job);
    for (size_t chunk = 0; chunk < job.chunks.count; chunk++) {
        job.before[chunk + 1] += job.before[chunk];
    }
    size_t total = job.before[job.chunks.count];
    if (total <= MAX_ROWS) {
        fill(&job, total);
    }
    LIST_FREE(&job.chunks);
    memory_free(job.before);
    return total <= MAX_ROWS || error_set(error, "has more than %zu records; split it", MAX_ROWS);
}
