/* spans_latest for a small right table. Its rows are put in order of group and then of time. Each
 * left row is looked up there, so the left table may be in any order, and all cores share it. */
#include "chunks.h"
#include "lutra/parallel.h"
#include "lutra/simd.h"
#include "timeline.h"

typedef struct {
    Spans left;
    size_t group_count;
    /* A group's entries run from its first to the next group's. The first stands for no row, and
     * comes before any time. */
    uint32_t *firsts;
    int64_t *starts;
    int32_t *rows;
    size_t chunks; /* of the left rows */
    Column *result;
} Search;

static void index_by_group(Search *job, Timeline right) {
    size_t entries = right.count + job->group_count;
    uint32_t *firsts = memory_zeroed(job->group_count + 2, sizeof *firsts);
    job->starts = memory_alloc(entries, sizeof *job->starts);
    job->rows = memory_alloc(entries, sizeof *job->rows);
    for (size_t i = 0; i < right.count; i++) {
        firsts[right.spans[i].group]++;
    }
    for (size_t group = 1; group <= job->group_count; group++) {
        firsts[group] += firsts[group - 1] + 1;
    }
    firsts[job->group_count + 1] = (uint32_t)entries;
    for (size_t i = right.count; i-- > 0;) {
        uint32_t at = --firsts[right.spans[i].group];
        job->starts[at] = right.spans[i].start;
        job->rows[at] = right.spans[i].row;
    }
    for (size_t group = 1; group <= job->group_count; group++) {
        uint32_t at = --firsts[group];
        job->starts[at] = INT64_MIN;
        job->rows[at] = NARROW_NULL;
    }
    job->firsts = firsts;
}

/* The last of the entries that starts no later. The first of them does. */
INLINE uint32_t last_until(const int64_t *starts, uint32_t first, uint32_t end, int64_t time) {
    for (uint32_t count = end - first; count > 1; count -= count / 2) {
        first += starts[first + count / 2] <= time ? count / 2 : 0;
    }
    return first;
}

VECTORISED static bool has_any_group(const int32_t *groups, size_t count) {
    int32_t highest = NARROW_NULL;
    for (size_t i = 0; i < count; i++) {
        highest = groups[i] > highest ? groups[i] : highest;
    }
    return highest != NARROW_NULL;
}

/* `guesses` has each group's last answer. In rows that are in order, it or the next mostly holds.
 */
static void search_batch(const Search *job, size_t start, size_t count, uint32_t *guesses) {
    const int32_t *groups = (const int32_t *)job->left.groups->cells + start;
    const int64_t *starts = job->starts;
    int32_t *found = (int32_t *)job->result->cells + start;
    uint16_t wanted[BATCH] = {0};
    size_t wanted_count = 0;
    Vector times;
    column_read(job->left.starts, start, count, &times);
    for (size_t i = 0; i < count; i++) {
        wanted[wanted_count] = (uint16_t)i;
        wanted_count += (groups[i] != NARROW_NULL) & !times.states[i];
    }
    for (size_t k = 0; k < wanted_count; k++) {
        int32_t group = groups[wanted[k]];
        int64_t time = times.cells[wanted[k]];
        uint32_t end = job->firsts[group + 1];
        uint32_t at = guesses[group];
        at += at + 1 < end && starts[at + 1] <= time;
        if (starts[at] > time || (at + 1 < end && starts[at + 1] <= time)) {
            at = last_until(starts, job->firsts[group], end, time);
        }
        guesses[group] = at;
        found[wanted[k]] = job->rows[at];
    }
}

static void search_chunk(void *context, size_t chunk) {
    const Search *job = context;
    const int32_t *groups = job->left.groups->cells;
    Range rows = chunk_rows(job->left.groups, job->chunks, chunk);
    uint32_t *guesses = memory_alloc(job->group_count + 1, sizeof *guesses);
    memcpy(guesses, job->firsts, (job->group_count + 1) * sizeof *guesses);
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        size_t count = min_size(BATCH, rows.end - start);
        column_clear(job->result, start, count);
        if (has_any_group(groups + start, count)) {
            search_batch(job, start, count, guesses);
        }
    }
    memory_free(guesses);
}

bool search_latest(Spans left, Spans right, Column *rows, Error *error) {
    Timeline line;
    if (!timelines_of(&right, 1, ALL_IN_ROW_ORDER, false, &line, error)) {
        return false;
    }
    *rows = column_new_index(left.starts->count, right.starts->count);
    Search job = {left, right.groups->highest, .chunks = chunks_for(left.groups), .result = rows};
    index_by_group(&job, line);
    parallel_for(job.chunks, search_chunk, &job);
    memory_free(job.firsts);
    memory_free(job.starts);
    memory_free(job.rows);
    timeline_free(&line);
    return true;
}
