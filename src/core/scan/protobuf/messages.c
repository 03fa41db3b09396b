/* A column for each field of many protobuf messages. How wide a column must be is guessed from a
 * few of them. The columns for which that proves too narrow are read again. */
#include <stdatomic.h>

#include "lutra/parallel.h"
#include "lutra/simd.h"
#include "wire.h"

enum { SAMPLES = 8 };

typedef struct {
    FieldIndex index;
    const Column *messages;
    FieldSet wanted;                        /* in this pass */
    FieldSet firsts;                        /* those of which the first value counts */
    Column *columns;                        /* NULL while guessing */
    Column *damaged;                        /* likewise */
    _Atomic uint64_t bits[MAX_WIRE_FIELDS]; /* see cell_bits */
} Reading;

static void clear_vector(Vector *vector) {
    memset(vector->cells, 0, sizeof vector->cells);
    memset(vector->states, CELL_NULL, sizeof vector->states);
}

/* Adds the fields that it has set to `touched`. False for damage. */
INLINE bool read_message(const Reading *job, Text message, size_t row, Vector *vectors,
                         FieldSet *touched) {
    const char *data = job->messages->source->data;
    const char *end = message.data + message.length;
    FieldSet wanted = job->wanted;
    for (const char *at = message.data; at < end;) {
        Wire wire;
        at = wire_field(at, end, &wire);
        if (!at) {
            return false;
        }
        for (FieldSet set = fields_of_number(&job->index, wire.number) & wanted; set;
             set &= set - 1) {
            int field = __builtin_ctzll(set);
            int64_t cell;
            WireKind kind = job->index.fields[field].kind;
            if (wire_cell(kind, &wire, data, &cell)) {
                vectors[field].cells[row] =
                    kind == WIRE_COUNT ? vectors[field].cells[row] + cell : cell;
                vectors[field].states[row] = 0;
                *touched |= set & -set;
                wanted &= ~(job->firsts & set & -set);
            }
        }
    }
    return true;
}

INLINE void store_batch(Reading *job, size_t field, Range rows, const Vector *vector,
                        bool is_touched) {
    size_t count = rows.end - rows.start;
    uint64_t bits = 0;
    for (size_t i = 0; is_touched && i < count; i++) {
        bits |= cell_bits(vector->cells[i]);
    }
    if (bits & ~job->bits[field]) {
        job->bits[field] |= bits;
    }
    if (job->columns && job->columns[field].width != WIDTH_CONSTANT) {
        column_write(&job->columns[field], rows.start, count, vector);
    }
}

INLINE void read_batch(Reading *job, Range rows, Vector *vectors) {
    const Source *source = job->messages->source;
    size_t count = rows.end - rows.start;
    Vector spans;
    column_read(job->messages, rows.start, count, &spans);
    FieldSet touched = 0;
    for (size_t i = 0; i < count; i++) {
        prefetch_text(source, &spans, i, count);
        Text message = source_text(source, span_range(spans.cells[i]));
        bool is_damaged = !read_message(job, message, i, vectors, &touched);
        for (size_t field = 0; is_damaged && field < job->index.count; field++) {
            vectors[field].cells[i] = 0;
            vectors[field].states[i] = CELL_NULL;
        }
        if (job->damaged) {
            ((int8_t *)job->damaged->cells)[rows.start + i] = (int8_t)is_damaged;
        }
    }
    for (FieldSet set = job->wanted; set; set &= set - 1) {
        size_t field = (size_t)__builtin_ctzll(set);
        store_batch(job, field, rows, &vectors[field], touched >> field & 1);
        if (touched >> field & 1) {
            clear_vector(&vectors[field]);
        }
    }
}

VECTORISED static void read_rows(void *context, Range rows) {
    Reading *job = context;
    Vector *vectors = memory_alloc(job->index.count, sizeof *vectors);
    for (size_t field = 0; field < job->index.count; field++) {
        clear_vector(&vectors[field]);
    }
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        read_batch(job, (Range){start, min_size(start + BATCH, rows.end)}, vectors);
    }
    memory_free(vectors);
}

/* Replaces each column that is too narrow for what has been seen, and gives those. */
static FieldSet widen(Reading *job) {
    FieldSet widened = 0;
    for (size_t field = 0; field < job->index.count; field++) {
        WireKind kind = job->index.fields[field].kind;
        Width width = width_for(kind, job->bits[field]);
        if (width > job->columns[field].width) {
            column_release(&job->columns[field]);
            job->columns[field] =
                wire_column(kind, width, job->messages->source, job->messages->count);
            widened |= (FieldSet)1 << field;
        }
    }
    return widened;
}

void protobuf_read(const WireField *fields, size_t field_count, const Column *messages,
                   Column *columns, Column *damaged) {
    size_t rows = messages->count;
    Reading job = {.messages = messages};
    index_fields(&job.index, fields, field_count);
    for (size_t field = 0; field < field_count; field++) {
        columns[field] = column_constant(TYPE_NULL, 0, rows);
        job.wanted |= (FieldSet)1 << field;
        job.firsts |= (FieldSet)(fields[field].kind >= WIRE_WHICH) << field;
    }
    if (!messages->source) {
        *damaged = column_constant(TYPE_BOOL, false, rows);
        return;
    }
    for (size_t sample = 0; sample < min_size(SAMPLES, divide_up(rows, BATCH)); sample++) {
        size_t start = rows / SAMPLES * sample;
        read_rows(&job, (Range){start, min_size(start + BATCH, rows)});
    }
    *damaged = column_of_type(TYPE_BOOL, rows);
    job.columns = columns;
    job.damaged = damaged;
    widen(&job);
    do {
        parallel_try_rows((Range){0, rows}, read_rows, &job);
        job.wanted = widen(&job);
    } while (job.wanted);
    for (size_t field = 0; field < field_count; field++) {
        column_forget_nulls_if_none(&columns[field]);
    }
}
