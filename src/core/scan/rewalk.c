/* Runs a program on records that have been found already, for more of their fields. What it writes
 * goes into one new source, in which its columns of text are spans. */
#include "lutra/parallel.h"
#include "stepper.h"

enum { ROWS_PER_PIECE = 8 * BATCH };

typedef struct {
    Buffer text;
    size_t offset; /* in the new source */
} Written;

typedef struct {
    const Program *program;
    const Column *records, *origins, *routines;
    Column *columns;
    Target targets[MAX_STEP_COLUMNS];
    Written *pieces;
    Source *written;
} Rewalk;

static Range rows_of(const Rewalk *job, size_t piece) {
    return (Range){piece * ROWS_PER_PIECE,
                   min_size((piece + 1) * ROWS_PER_PIECE, job->records->count)};
}

static void read_row(const Rewalk *job, Stepper *stepper, size_t row) {
    int64_t cell;
    int64_t origin;
    int64_t routine;
    if (!column_get(job->records, row, &cell) || !column_get(job->origins, row, &origin) ||
        !column_get(job->routines, row, &routine) || (uint64_t)origin > span_range(cell).start ||
        (uint64_t)routine - 1 >= job->program->routines.count) {
        return;
    }
    Range span = span_range(cell);
    stepper_begin(stepper, job->records->source->data + origin, 8 * (span.start - (size_t)origin),
                  8 * (span.end - (size_t)origin));
    stepper->row = row;
    stepper->clock = 0;
    if (!run_block(stepper, job->program->routines.items[routine - 1])) {
        for (size_t i = 0; i < job->program->column_count; i++) {
            clear_cells(&job->targets[i], row, 1);
        }
    }
}

static void read_piece(void *context, size_t piece) {
    const Rewalk *job = context;
    Range rows = rows_of(job, piece);
    for (size_t i = 0; i < job->program->column_count; i++) {
        clear_cells(&job->targets[i], rows.start, rows.end - rows.start);
    }
    Stepper stepper = {job->program, .targets = job->targets};
    for (size_t row = rows.start; row < rows.end; row++) {
        read_row(job, &stepper, row);
    }
    stepper.written.length = stepper.kept;
    job->pieces[piece].text = stepper.written;
}

/* Its spans counted from the start of its own text. */
static void place_piece(void *context, size_t piece) {
    const Rewalk *job = context;
    Written *written = &job->pieces[piece];
    Range rows = rows_of(job, piece);
    if (written->text.length > 0) {
        memcpy((char *)job->written->data + written->offset, written->text.data,
               written->text.length);
    }
    buffer_free(&written->text);
    for (size_t i = 0; i < job->program->column_count && !parallel_cancelled(); i++) {
        const Target *target = &job->targets[i];
        for (size_t row = rows.start; target->type == TYPE_TEXT && row < rows.end; row++) {
            ((int64_t *)target->cells)[row] +=
                target->nulls[row] ? 0 : span_cell(written->offset, 0);
        }
    }
}

void program_apply(const Program *program, const Column *records, const Column *origins,
                   const Column *routines, Column *columns) {
    Rewalk job = {program, records, origins, routines, .columns = columns};
    for (size_t i = 0; i < program->column_count; i++) {
        Column shape = program->shapes[i];
        columns[i] = column_new(shape.type, shape.width, records->count, true);
        job.targets[i] = (Target){columns[i].cells, columns[i].nulls, NULL, shape.type,
                                  shape.width == WIDTH_NARROW};
    }
    size_t count = piece_count(records->count, ROWS_PER_PIECE);
    job.pieces = memory_zeroed(count, sizeof(Written));
    parallel_try(count, read_piece, &job);
    size_t size = 0;
    for (size_t piece = 0; piece < count; piece++) {
        job.pieces[piece].offset = size;
        size += job.pieces[piece].text.length;
    }
    job.written =
        source_in_memory(size, (Origin){.file = symbol_keep(TEXT("text")), .first_line = 1});
    parallel_for(count, place_piece, &job);
    for (size_t i = 0; i < program->column_count; i++) {
        columns[i].source = columns[i].type == TYPE_TEXT ? source_retain(job.written) : NULL;
    }
    source_release(job.written);
    memory_free(job.pieces);
}
