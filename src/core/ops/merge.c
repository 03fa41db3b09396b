/* Orders rows that are a few ordered tables put end to end, on all cores. */
#include <stdatomic.h>

#include "lutra/memory.h"
#include "lutra/ops.h"
#include "lutra/parallel.h"
#include "lutra/simd.h"

enum { MOST_RUNS = 8, ROWS_PER_PIECE = 1 << 14 };

typedef struct {
    const Column *first, *second;
    int shift; /* of the second key: a span of text goes by where it starts */
    atomic_size_t run_count;
    size_t starts[MOST_RUNS + 1];
    size_t longest;
    int32_t *rows;
} Merge;

static void note_run(Merge *job, size_t start) {
    size_t run = job->run_count++;
    if (run < MOST_RUNS) {
        job->starts[run] = start;
    }
}

INLINE int64_t descends(const Vector *first, const Vector *second, int shift, size_t i) {
    int64_t tied = first->cells[i] == first->cells[i - 1];
    int64_t falls = second->cells[i] >> shift < second->cells[i - 1] >> shift;
    return (first->cells[i] < first->cells[i - 1]) | (tied & falls);
}

/* Each batch starts with the last row of the one before. A null counts as too many runs. */
VECTORISED static void find_runs(void *context, Range rows) {
    Merge *job = context;
    Vector first;
    Vector second;
    int shift = job->shift;
    for (size_t start = rows.start; start < rows.end && job->run_count <= MOST_RUNS;
         start += BATCH - 1) {
        size_t count = min_size(BATCH, rows.end + 1 - start);
        column_read(job->first, start, count, &first);
        column_read(job->second, start, count, &second);
        int64_t any = 0;
        for (size_t i = 1; i < count; i++) {
            any |= descends(&first, &second, shift, i);
        }
        if (memchr(first.states, CELL_NULL, count) || memchr(second.states, CELL_NULL, count)) {
            job->run_count += MOST_RUNS;
        }
        for (size_t i = 1; any && i < count; i++) {
            if (descends(&first, &second, shift, i)) {
                note_run(job, start + i);
            }
        }
    }
}

INLINE Int128 key_at(const Merge *job, size_t row) {
    int64_t first;
    int64_t second;
    column_get(job->first, row, &first);
    column_get(job->second, row, &second);
    return (Int128)first * ((Int128)1 << 64) + ((uint64_t)(second >> job->shift) ^ 1ULL << 63);
}

/* Where a piece starts in a run: at the first row that comes after the longest run's row there. */
static size_t cut_in(const Merge *job, size_t run, size_t piece) {
    size_t pivot = job->starts[job->longest] + piece * ROWS_PER_PIECE;
    Range range = {job->starts[run], job->starts[run + 1]};
    if (piece == 0 || pivot >= job->starts[job->longest + 1]) {
        return piece == 0 ? range.start : range.end;
    }
    Int128 key = key_at(job, pivot);
    while (range.start < range.end) {
        size_t middle = (range.start + range.end) / 2;
        Int128 other = key_at(job, middle);
        if (other < key || (other == key && middle < pivot)) {
            range.start = middle + 1;
        } else {
            range.end = middle;
        }
    }
    return range.start;
}

static void merge_piece(void *context, size_t piece) {
    const Merge *job = context;
    Range parts[MOST_RUNS];
    Int128 heads[MOST_RUNS];
    size_t count = 0;
    int32_t *to = job->rows;
    for (size_t run = 0, runs = job->run_count; run < runs; run++) {
        parts[count] = (Range){cut_in(job, run, piece), cut_in(job, run, piece + 1)};
        to += parts[count].start - job->starts[run];
        if (parts[count].start < parts[count].end) {
            heads[count] = key_at(job, parts[count].start);
            count++;
        }
    }
    while (count > 0) {
        size_t least = 0;
        for (size_t i = 1; i < count; i++) {
            least = heads[i] < heads[least] ? i : least;
        }
        *to++ = (int32_t)++parts[least].start;
        if (parts[least].start < parts[least].end) {
            heads[least] = key_at(job, parts[least].start);
            continue;
        }
        for (count--; least < count; least++) {
            parts[least] = parts[least + 1];
            heads[least] = heads[least + 1];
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
    Merge job = {first, second, second->type == TYPE_TEXT ? SPAN_LENGTH_BITS : 0, .run_count = 1};
    parallel_for_rows((Range){0, max_size(first->count, 1) - 1}, find_runs, &job);
    size_t runs = job.run_count;
    if (runs == 1 || runs > MOST_RUNS) {
        return runs == 1 ? RUNS_ONE : RUNS_MANY;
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
    parallel_for(piece_count(most, ROWS_PER_PIECE), merge_piece, &job);
    return RUNS_MERGED;
}
