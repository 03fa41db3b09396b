/* Orders rows that are a few ordered tables put end to end, on all cores. */
#include <stdatomic.h>

#include "lutra/memory.h"
#include "lutra/ops.h"
#include "lutra/parallel.h"
#include "lutra/simd.h"

enum { MOST_RUNS = 512, ROWS_PER_CHUNK = 1 << 15, LEAST_STEP = 1 << 10 };

typedef struct {
    const Column *first, *second;
    atomic_size_t run_count;
    size_t starts[MOST_RUNS + 1];
    size_t longest;
    size_t step; /* how many rows of the longest run a chunk has */
    int32_t *rows;
} Merge;

static void note_run(Merge *job, size_t start) {
    size_t run = job->run_count++;
    if (run < MOST_RUNS) {
        job->starts[run] = start;
    }
}

INLINE int64_t descends(const Vector *first, const Vector *second, size_t i) {
    int64_t tied = first->cells[i] == first->cells[i - 1];
    int64_t falls = second->cells[i] >> SPAN_LENGTH_BITS < second->cells[i - 1] >> SPAN_LENGTH_BITS;
    return (first->cells[i] < first->cells[i - 1]) | (tied & falls);
}

/* Each batch starts with the last row of the one before. A null counts as too many runs. */
VECTORISED static void find_runs(void *context, Range rows) {
    Merge *job = context;
    Vector first;
    Vector second;
    for (size_t start = rows.start; start < rows.end && job->run_count <= MOST_RUNS;
         start += BATCH - 1) {
        size_t count = min_size(BATCH, rows.end + 1 - start);
        column_read(job->first, start, count, &first);
        column_read(job->second, start, count, &second);
        int64_t any = 0;
        for (size_t i = 1; i < count; i++) {
            any |= descends(&first, &second, i);
        }
        if (memchr(first.states, CELL_NULL, count) || memchr(second.states, CELL_NULL, count)) {
            job->run_count += MOST_RUNS;
        }
        for (size_t i = 1; any && i < count; i++) {
            if (descends(&first, &second, i)) {
                note_run(job, start + i);
            }
        }
    }
}

/* It ends in the run's number, which settles ties, and tells whose row a key is. */
INLINE Int128 key_at(const Merge *job, size_t run, size_t row) {
    int64_t first;
    int64_t second;
    column_get(job->first, row, &first);
    column_get(job->second, row, &second);
    return (Int128)first * ((Int128)1 << 64) + (span_range(second).start * MOST_RUNS + run);
}

/* Where a chunk starts in a run: at the first row that comes after the longest run's row there. */
static size_t cut_in(const Merge *job, size_t run, size_t chunk) {
    size_t pivot = job->starts[job->longest] + chunk * job->step;
    Range range = {job->starts[run], job->starts[run + 1]};
    if (chunk == 0 || pivot >= job->starts[job->longest + 1]) {
        return chunk == 0 ? range.start : range.end;
    }
    if (run == job->longest) {
        return pivot;
    }
    Int128 key = key_at(job, job->longest, pivot);
    while (range.start < range.end) {
        size_t middle = (range.start + range.end) / 2;
        if (key_at(job, run, middle) < key) {
            range.start = middle + 1;
        } else {
            range.end = middle;
        }
    }
    return range.start;
}

/* The key of the part's first row; or, if it is empty, one that is greater than any. */
INLINE Int128 head_of(const Merge *job, size_t run, Range part) {
    return part.start < part.end ? key_at(job, run, part.start)
                                 : (Int128)INT64_MAX * ((Int128)1 << 64) + UINT64_MAX;
}

/* A tournament: node n holds the lesser of nodes 2n and 2n + 1, and the runs' heads are its leaves.
 */
static void merge_chunk(void *context, size_t chunk) {
    const Merge *job = context;
    size_t runs = job->run_count;
    if (runs <= 1) {
        return;
    }
    Range parts[MOST_RUNS];
    Int128 tree[2 * MOST_RUNS];
    Range rows = {0};
    for (size_t run = 0; run < runs; run++) {
        parts[run] = (Range){cut_in(job, run, chunk), cut_in(job, run, chunk + 1)};
        rows.start += parts[run].start - job->starts[run];
        rows.end += parts[run].end - job->starts[run];
        tree[runs + run] = head_of(job, run, parts[run]);
    }
    for (size_t node = runs - 1; node > 0; node--) {
        tree[node] = tree[2 * node] < tree[2 * node + 1] ? tree[2 * node] : tree[2 * node + 1];
    }
    Int128 least = tree[1];
    for (size_t row = rows.start; row < rows.end; row++) {
        size_t run = (size_t)least % MOST_RUNS;
        job->rows[row] = (int32_t)++parts[run].start;
        least = head_of(job, run, parts[run]);
        for (size_t node = runs + run; node > 1; node /= 2) {
            tree[node] = least;
            least = tree[node ^ 1] < least ? tree[node ^ 1] : least;
        }
    }
}

static void order_starts(Merge *job, size_t runs) {
    for (size_t run = 1; run < runs; run++) {
        for (size_t at = run; job->starts[at - 1] > job->starts[at]; at--) {
            size_t start = job->starts[at];
            job->starts[at] = job->starts[at - 1];
            job->starts[at - 1] = start;
        }
    }
    job->starts[runs] = job->first->count;
}

Runs rows_merged(const Column *first, const Column *second, Column *rows) {
    Merge job = {first, second, .run_count = 1};
    parallel_for_rows((Range){0, max_size(first->count, 1) - 1}, find_runs, &job);
    size_t runs = job.run_count;
    if (runs <= 1 || runs > MOST_RUNS) {
        return runs <= 1 ? RUNS_ONE : RUNS_MANY;
    }
    order_starts(&job, runs);
    size_t most = 0;
    for (size_t run = 0; run < runs; run++) {
        size_t length = job.starts[run + 1] - job.starts[run];
        job.longest = length > most ? run : job.longest;
        most = max_size(most, length);
    }
    *rows = column_new_index(first->count, first->count);
    job.rows = rows->cells;
    job.step = max_size(LEAST_STEP, ROWS_PER_CHUNK / runs);
    parallel_for(divide_up(most, job.step), merge_chunk, &job);
    return RUNS_MERGED;
}
