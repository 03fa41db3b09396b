/* Runs a program on records that have been found already, for more of their fields. What it writes
 * goes into one new source, in which its columns of text are spans. */
#include "decoder.h"
#include "lutra/parallel.h"

enum { ROWS_PER_CHUNK = 8 * BATCH };

typedef struct {
    Buffer text;
    size_t offset; /* in the new source */
} Written;

typedef struct {
    const Program *program;
    const Column *records, *origins, *routines;
    Column *columns;
    Target targets[MAX_STEP_COLUMNS];
    Written *chunks;
    Source *written;
} Rewalk;

static Range rows_of(const Rewalk *job, size_t chunk) {
    return (Range){chunk * ROWS_PER_CHUNK,
                   min_size((chunk + 1) * ROWS_PER_CHUNK, job->records->count)};
}

static void read_row(const Rewalk *job, BitDecoder *decoder, size_t row) {
    int64_t cell;
    int64_t origin;
    int64_t routine;
    if (!column_get(job->records, row, &cell) || !column_get(job->origins, row, &origin) ||
        !column_get(job->routines, row, &routine) || (uint64_t)origin > span_range(cell).start ||
        (uint64_t)routine - 1 >= job->program->routines.count) {
        return;
    }
    Range span = span_range(cell);
    decoder_begin(decoder, job->records->source->data + origin, 8 * (span.start - (size_t)origin),
                  8 * (span.end - (size_t)origin));
    decoder->row = row;
    decoder->clock = 0;
    if (!run_block(decoder, job->program->routines.items[routine - 1])) {
        for (size_t i = 0; i < job->program->column_count; i++) {
            clear_cells(&job->targets[i], row, 1);
        }
    }
}

static void read_chunk(void *context, size_t chunk) {
    const Rewalk *job = context;
    Range rows = rows_of(job, chunk);
    for (size_t i = 0; i < job->program->column_count; i++) {
        clear_cells(&job->targets[i], rows.start, rows.end - rows.start);
    }
    BitDecoder decoder = {job->program, .targets = job->targets};
    for (size_t row = rows.start; row < rows.end; row++) {
        read_row(job, &decoder, row);
    }
    decoder.written.length = decoder.kept;
    job->chunks[chunk].text = decoder.written;
}

/* Its spans counted from the start of its own text. */
static void place_chunk(void *context, size_t chunk) {
    const Rewalk *job = context;
    Written *written = &job->chunks[chunk];
    Range rows = rows_of(job, chunk);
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
        Column column_type = program->column_types[i];
        columns[i] = column_new(column_type.type, column_type.width, records->count, true);
        job.targets[i] = (Target){columns[i].cells, columns[i].nulls, NULL, column_type.type,
                                  column_type.width == WIDTH_NARROW};
    }
    size_t count = divide_up(records->count, ROWS_PER_CHUNK);
    job.chunks = memory_zeroed(count, sizeof(Written));
    parallel_try(count, read_chunk, &job);
    size_t size = 0;
    for (size_t chunk = 0; chunk < count; chunk++) {
        job.chunks[chunk].offset = size;
        size += job.chunks[chunk].text.length;
    }
    job.written =
        source_in_memory(size, (Origin){.file = symbol_keep(TEXT("text")), .first_line = 1});
    parallel_for(count, place_chunk, &job);
    for (size_t i = 0; i < program->column_count; i++) {
        columns[i].source = columns[i].type == TYPE_TEXT ? source_retain(job.written) : NULL;
    }
    source_release(job.written);
    memory_free(job.chunks);
}
