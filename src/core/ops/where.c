/* Each chunk of the rows is counted, and then fills its own range of the index. */
#include "lutra/memory.h"
#include "lutra/ops.h"
#include "lutra/parallel.h"
#include "lutra/simd.h"

enum { ROWS_PER_CHUNK = 1 << 15 };

typedef struct {
    const Column *condition;
    int8_t *flags;  /* 1 for true; they are the condition's own cells, if it has such */
    size_t *before; /* for each chunk, the true rows before it */
    int32_t *rows, *places;
} Choosing;

static Range chunk_of(const Choosing *job, size_t chunk) {
    return (Range){chunk * ROWS_PER_CHUNK,
                   min_size((chunk + 1) * ROWS_PER_CHUNK, job->condition->count)};
}

INLINE void read_flags(const Column *condition, Range rows, int8_t *restrict flags) {
    int32_t room[BATCH];
    int32_t untrue = untrue_cell(condition->type);
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        size_t count = min_size(BATCH, rows.end - start);
        const int32_t *cells = column_read_small(condition, start, count, room);
        for (size_t i = 0; i < count; i++) {
            flags[start + i] = (int8_t)is_true_cell(cells[i], untrue);
        }
    }
}

VECTORISED static void count_chunk(void *context, size_t chunk) {
    const Choosing *job = context;
    Range rows = chunk_of(job, chunk);
    const int8_t *flags = job->flags;
    if (flags != job->condition->cells) {
        read_flags(job->condition, rows, job->flags);
    }
    uint32_t total = 0;
    for (size_t row = rows.start; row < rows.end; row++) {
        total += flags[row] == 1;
    }
    job->before[chunk + 1] = total;
}

static void list_flagged(const int8_t *flags, Range range, int32_t *rows) {
    size_t row = range.start;
    for (; row + 16 <= range.end; row += 16) {
        for (unsigned bits = bytes_equal((const char *)flags + row, 1); bits; bits &= bits - 1) {
            *rows++ = (int32_t)row + __builtin_ctz(bits) + 1;
        }
    }
    for (; row < range.end; row++) {
        if (flags[row] == 1) {
            *rows++ = (int32_t)row + 1;
        }
    }
}

/* Where many rows are true, a branch for each would often be guessed wrongly. */
static void list_dense(const int8_t *flags, size_t row, int32_t *rows, const int32_t *end) {
    for (; rows < end; row++) {
        *rows = (int32_t)row + 1;
        rows += flags[row] == 1;
    }
}

static void fill_chunk(void *context, size_t chunk) {
    const Choosing *job = context;
    Range rows = chunk_of(job, chunk);
    size_t first = job->before[chunk];
    size_t end = job->before[chunk + 1];
    if (4 * (end - first) > rows.end - rows.start) {
        list_dense(job->flags, rows.start, job->rows + first, job->rows + end);
    } else if (end > first) {
        list_flagged(job->flags, rows, job->rows + first);
    }
    for (size_t row = rows.start; job->places && row < rows.end; row++) {
        job->places[row] = NARROW_NULL;
    }
    for (size_t place = first; job->places && place < end; place++) {
        job->places[job->rows[place] - 1] = (int32_t)place + 1;
    }
}

Column rows_where(const Column *condition, Column *places) {
    size_t count = condition->count;
    size_t chunks = divide_up(count, ROWS_PER_CHUNK);
    bool has_flags =
        condition->type == TYPE_BOOL && condition->width == WIDTH_BYTE && !condition->selection;
    Choosing job = {condition, has_flags ? condition->cells : memory_alloc(count, 1),
                    .before = memory_zeroed(chunks + 1, sizeof(size_t))};
    parallel_for(chunks, count_chunk, &job);
    for (size_t chunk = 0; chunk < chunks; chunk++) {
        job.before[chunk + 1] += job.before[chunk];
    }
    Column index = column_new_index(job.before[chunks], count);
    job.rows = index.cells;
    if (places) {
        *places = column_new_index(count, index.count);
        job.places = places->cells;
    }
    if (places || index.count > 0) {
        parallel_for(chunks, fill_chunk, &job);
    }
    memory_free(has_flags ? NULL : job.flags);
    memory_free(job.before);
    return index;
}
