/* A column for each field of many protobuf messages. Nested messages are read a batch at a time,
 * while their bytes are in the cache. How wide a column must be is guessed from a few batches, and
 * those for which that proves too narrow are read again. */
#include <stdatomic.h>

#include "lutra/memory.h"
#include "lutra/parallel.h"
#include "lutra/simd.h"
#include "message.h"

enum { SAMPLES = 8 };

typedef struct {
    MessageReader reader;
    size_t start; /* the place of its first field among all */
    size_t within;
} Level;

typedef struct {
    WireKind kind;
    bool holds_message;
    _Atomic uint64_t bits; /* see cell_bits */
} Output;

typedef struct {
    Level *levels;
    size_t level_count;
    Output *outputs;
    size_t output_count;
    const Column *bytes;
    Column *columns;
    int8_t *damaged;
    bool *is_due; /* by batch: it has yet to be stored whole */
} Reading;

static void clear_cells(Cells *cells) {
    memset(cells->vector.cells, 0, sizeof cells->vector.cells);
    memset(cells->vector.states, CELL_NULL, sizeof cells->vector.states);
    cells->is_touched = false;
}

/* False if the column is too narrow. */
INLINE bool store_cells(Output *output, Column *column, Range rows, const Cells *cells) {
    size_t count = rows.end - rows.start;
    uint64_t bits = 0;
    for (size_t i = 0; cells->is_touched && i < count; i++) {
        bits |= cell_bits(cells->vector.cells[i]);
    }
    if (bits & ~output->bits) {
        output->bits |= bits;
    }
    if (column->width != WIDTH_CONSTANT) {
        column_write(column, rows.start, count, &cells->vector);
    }
    return width_for(output->kind, bits) <= column->width;
}

INLINE bool read_batch(const Reading *job, Range rows, Cells *all) {
    Vector spans;
    column_read(job->bytes, rows.start, rows.end - rows.start, &spans);
    memset(job->damaged + rows.start, false, rows.end - rows.start);
    for (const Level *level = job->levels; level < job->levels + job->level_count; level++) {
        bool is_outermost = level == job->levels;
        if (is_outermost || all[level->within].is_touched) {
            MessageBatch batch = {job->bytes->source,
                                  is_outermost ? &spans : &all[level->within].vector,
                                  rows.end - rows.start, .is_cached = !is_outermost};
            messages_read(&level->reader, batch, all + level->start, job->damaged + rows.start);
        }
    }
    bool fits = true;
    for (size_t field = 0; field < job->output_count; field++) {
        if (!job->outputs[field].holds_message) {
            fits &= store_cells(&job->outputs[field], &job->columns[field], rows, &all[field]);
        }
        if (all[field].is_touched) {
            clear_cells(&all[field]);
        }
    }
    return fits;
}

/* The range starts where a batch does. */
VECTORISED static void read_due_rows(void *context, Range rows) {
    const Reading *job = context;
    Cells *all = NULL;
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        if (!job->is_due[start / BATCH]) {
            continue;
        }
        if (!all) {
            all = memory_alloc(job->output_count, sizeof *all);
            for (size_t field = 0; field < job->output_count; field++) {
                clear_cells(&all[field]);
            }
        }
        Range batch = {start, min_size(start + BATCH, rows.end)};
        job->is_due[start / BATCH] = !read_batch(job, batch, all);
    }
    memory_free(all);
}

typedef struct {
    const Column *narrow;
    Column *wide;
} Widening;

static void copy_rows(void *context, Range rows) {
    const Widening *job = context;
    Vector vector;
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        size_t count = min_size(BATCH, rows.end - start);
        column_read(job->narrow, start, count, &vector);
        column_write(job->wide, start, count, &vector);
    }
}

/* Replaces each column that is too narrow for what has been seen. */
static void widen(Reading *job, bool keeps_cells) {
    for (size_t field = 0; field < job->output_count; field++) {
        const Output *output = &job->outputs[field];
        Column *column = &job->columns[field];
        Width width = width_for(output->kind, output->bits);
        if (width <= column->width) {
            continue;
        }
        Column wide = wire_column(output->kind, width, job->bytes->source, column->count);
        if (keeps_cells) {
            parallel_for_rows((Range){0, wide.count}, copy_rows, &(Widening){column, &wide});
        }
        column_release(column);
        *column = wide;
    }
}

static void read_all(Reading *job) {
    size_t rows = job->bytes->count;
    size_t batches = divide_up(rows, BATCH);
    size_t samples = min_size(SAMPLES, batches);
    job->is_due = memory_alloc(batches, sizeof(bool));
    memset(job->is_due, true, batches);
    for (size_t sample = 0; sample < samples; sample++) {
        size_t start = batches * sample / samples * BATCH;
        read_due_rows(job, (Range){start, min_size(start + BATCH, rows)});
    }
    widen(job, false);
    memset(job->is_due, true, batches);
    parallel_try_rows((Range){0, rows}, read_due_rows, job);
    if (!parallel_cancelled() && memchr(job->is_due, true, batches)) {
        widen(job, true);
        parallel_try_rows((Range){0, rows}, read_due_rows, job);
    }
    memory_free(job->is_due);
}

static void plan(Reading *job, const WireMessage *messages) {
    size_t start = 0;
    for (size_t i = 0; i < job->level_count; i++) {
        const WireMessage *message = &messages[i];
        Level *level = &job->levels[i];
        level->start = start;
        level->within = message->within;
        message_reader_start(&level->reader, message);
        for (size_t field = 0; field < message->count; field++) {
            job->outputs[start++].kind = message->fields[field].kind;
        }
        if (i > 0) {
            job->outputs[message->within].holds_message = true;
        }
    }
}

void protobuf_read(const WireMessage *messages, size_t count, const Column *bytes, Column *columns,
                   Column *damaged) {
    Reading job = {.level_count = count, .bytes = bytes, .columns = columns};
    for (size_t i = 0; i < count; i++) {
        job.output_count += messages[i].count;
    }
    for (size_t field = 0; field < job.output_count; field++) {
        columns[field] = column_constant(TYPE_NULL, 0, bytes->count);
    }
    if (bytes->source) {
        *damaged = column_of_type(TYPE_BOOL, bytes->count);
        job.damaged = damaged->cells;
        job.levels = memory_alloc(count, sizeof(Level));
        job.outputs = memory_zeroed(job.output_count, sizeof(Output));
        plan(&job, messages);
        read_all(&job);
        memory_free(job.levels);
        memory_free(job.outputs);
    }
    if (!job.damaged || !memchr(job.damaged, true, bytes->count)) {
        column_release(damaged);
        *damaged = column_constant(TYPE_BOOL, false, bytes->count);
    }
    for (size_t field = 0; field < job.output_count; field++) {
        column_forget_nulls_if_none(&columns[field]);
    }
}
