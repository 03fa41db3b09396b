/* Walks ranges of records on all cores. Each chunk of them fills a chunk buffer, and the chunk
 * buffers are then put end to end. */
#include "../chunk_buffer.h"
#include "decoder.h"
#include "lutra/parallel.h"

enum { BITS_PER_CHUNK = 1 << 22, BITS_PER_RANGE = 256, BITS_PER_RECORD = 384 };

typedef struct {
    Range ranges;
    size_t bits, first_row;
    ChunkBuffer buffer;
} WalkChunk;

typedef struct {
    const Program *program;
    Source *source;
    BitRanges ranges;
    LIST_OF(WalkChunk) chunks;
    Column *columns;
    Column *outcomes; /* those among them that have a row for each range */
} Walk;

typedef struct {
    int64_t origin, start, end, routine;
} Bounds;

/* False for a range that is passed over. One that reaches past the source is cut to fit. */
static bool bounds_at(const Walk *walk, size_t row, Bounds *bounds) {
    const BitRanges *given = &walk->ranges;
    if (!column_get(given->origins, row, &bounds->origin) ||
        !column_get(given->starts, row, &bounds->start) ||
        !column_get(given->ends, row, &bounds->end) ||
        !column_get(given->routines, row, &bounds->routine) ||
        (uint64_t)bounds->origin > walk->source->size ||
        (uint64_t)bounds->routine - 1 >= walk->program->routines.count) {
        return false;
    }
    int64_t room = 8 * ((int64_t)walk->source->size - bounds->origin);
    bounds->end = bounds->end < room ? bounds->end : room;
    return bounds->start >= 0 && bounds->start <= bounds->end;
}

static void cut_into_chunks(Walk *walk) {
    WalkChunk chunk = {0};
    size_t count = walk->ranges.origins->count;
    for (size_t row = 0; row < count; row++) {
        Bounds bounds;
        chunk.bits += BITS_PER_RANGE;
        chunk.bits += bounds_at(walk, row, &bounds) ? (size_t)(bounds.end - bounds.start) : 0;
        if (chunk.bits >= BITS_PER_CHUNK || row + 1 == count) {
            chunk.ranges.end = row + 1;
            LIST_ADD(&walk->chunks, chunk);
            chunk = (WalkChunk){.ranges.start = row + 1};
        }
    }
}

static Column column_type_at(const Program *program, size_t column) {
    if (column >= program->column_count) {
        bool is_span = column - program->column_count == WALK_SPAN;
        return is_span ? (Column){.type = TYPE_TEXT, .width = WIDTH_WIDE}
                       : (Column){.type = TYPE_INT, .width = WIDTH_NARROW};
    }
    Column column_type = program->column_types[column];
    return column_type.type == TYPE_TEXT ? (Column){.type = TYPE_SYMBOL, .width = WIDTH_NARROW}
                                         : column_type;
}

/* In bits from the start of the source, wherever the origin has moved. */
static uint64_t place_of(const Walk *walk, const BitDecoder *decoder) {
    return 8 * (uint64_t)(decoder->origin - walk->source->data) + decoder->at;
}

/* False, with the chunk buffer's row null again, if there is no whole record. */
INLINE bool read_record(const Walk *walk, BitDecoder *decoder, Block routine, ChunkBuffer *buffer) {
    uint64_t start = place_of(walk, decoder);
    if (buffer->count == buffer->cleared) {
        chunk_buffer_make_room(buffer, 1);
    }
    const Target *own = buffer->columns.items + walk->program->column_count;
    decoder->row = buffer->count;
    if (run_block(decoder, routine) && place_of(walk, decoder) > start) {
        size_t length = divide_up(place_of(walk, decoder) - start, 8);
        store_cell(&own[WALK_SPAN], buffer->count++,
                   span_cell(start / 8, min_size(length, MAX_TEXT_LENGTH)));
        return true;
    }
    decoder->stop = decoder->stop ? decoder->stop : STOP_MISPLACED;
    for (const Target *target = buffer->columns.items; target < own; target++) {
        clear_cells(target, buffer->count, 1);
    }
    return false;
}

static void set_outcome(const Walk *walk, size_t which, size_t row, uint64_t value, bool is_set) {
    column_set(&walk->outcomes[which], row, (int64_t)value, is_set && value <= INT64_MAX);
}

static void walk_range(const Walk *walk, BitDecoder *decoder, size_t row, ChunkBuffer *buffer) {
    Bounds bounds;
    if (!bounds_at(walk, row, &bounds)) {
        set_outcome(walk, WALK_COUNT, row, 0, true);
        return;
    }
    Block routine = walk->program->routines.items[bounds.routine - 1];
    int64_t clock;
    decoder->clock = column_get(walk->ranges.clocks, row, &clock) ? (uint64_t)clock : 0;
    decoder_begin(decoder, walk->source->data + bounds.origin, (uint64_t)bounds.start,
                  (uint64_t)bounds.end);
    size_t first_row = buffer->count;
    uint64_t steps_back = 0;
    uint64_t last_time = 0;
    while ((decoder->at += (0 - decoder->at) % 8) < decoder->end) {
        uint64_t start = place_of(walk, decoder) - 8 * (uint64_t)bounds.origin;
        if (!read_record(walk, decoder, routine, buffer)) {
            set_outcome(walk, WALK_STOP, row, decoder->stop, true);
            set_outcome(walk, WALK_STOPPED_AT, row, start, true);
            set_outcome(walk, WALK_STOP_VALUE, row, decoder->stop_value,
                        decoder->stop == STOP_NO_CASE);
            break;
        }
        store_cell(&buffer->columns.items[walk->program->column_count + WALK_PARENT], decoder->row,
                   (int64_t)row + 1);
        if (decoder->row == first_row) {
            set_outcome(walk, WALK_FIRST_TIME, row, decoder->clock, true);
        }
        steps_back += decoder->clock < last_time;
        last_time = decoder->clock;
    }
    set_outcome(walk, WALK_COUNT, row, buffer->count - first_row, true);
    set_outcome(walk, WALK_LAST_TIME, row, last_time, buffer->count > first_row);
    set_outcome(walk, WALK_STEPS_BACK, row, steps_back, true);
}

static size_t record_columns(const Walk *walk) {
    return walk->program->column_count + WALK_RECORD_COLUMNS;
}

static void walk_chunk(void *context, size_t index) {
    const Walk *walk = context;
    WalkChunk *chunk = &walk->chunks.items[index];
    ChunkBuffer *buffer = &chunk->buffer;
    buffer->expected = min_size(chunk->bits, 4 * BITS_PER_CHUNK) / BITS_PER_RECORD;
    for (size_t i = 0; i < record_columns(walk); i++) {
        Column column_type = column_type_at(walk->program, i);
        LIST_ADD(&buffer->columns,
                 (Target){.type = column_type.type, .narrow = column_type.width == WIDTH_NARROW});
    }
    BitDecoder decoder = {walk->program, .targets = buffer->columns.items};
    for (size_t row = chunk->ranges.start; row < chunk->ranges.end; row++) {
        walk_range(walk, &decoder, row, buffer);
    }
    buffer_free(&decoder.written);
}

static void copy_chunk(void *context, size_t index) {
    const Walk *walk = context;
    WalkChunk *chunk = &walk->chunks.items[index];
    chunk_buffer_copy(&chunk->buffer, walk->columns, chunk->first_row);
    chunk_buffer_free(&chunk->buffer);
    chunk->buffer = (ChunkBuffer){0};
}

static void fill_columns(Walk *walk, size_t rows) {
    for (size_t i = 0; i < record_columns(walk); i++) {
        bool has_nulls = false;
        for (size_t chunk = 0; chunk < walk->chunks.count; chunk++) {
            has_nulls = has_nulls || chunk_buffer_has_nulls(&walk->chunks.items[chunk].buffer, i);
        }
        Column column_type = column_type_at(walk->program, i);
        walk->columns[i] = i == walk->program->column_count + WALK_PARENT
                               ? column_new_index(rows, walk->ranges.origins->count)
                               : column_new(column_type.type, column_type.width, rows, has_nulls);
        walk->columns[i].source =
            column_type.type == TYPE_TEXT ? source_retain(walk->source) : NULL;
    }
    parallel_for(walk->chunks.count, copy_chunk, walk);
}

bool program_walk(const Program *program, Source *source, BitRanges ranges, Column *columns,
                  Error *error) {
    Walk walk = {program, source, ranges, .columns = columns};
    walk.outcomes = columns + record_columns(&walk);
    for (size_t i = 0; i < WALK_RANGE_COLUMNS; i++) {
        walk.outcomes[i] = column_new(TYPE_INT, WIDTH_WIDE, ranges.origins->count, true);
        column_clear(&walk.outcomes[i], 0, ranges.origins->count);
    }
    cut_into_chunks(&walk);
    parallel_try(walk.chunks.count, walk_chunk, &walk);
    size_t rows = 0;
    for (size_t i = 0; i < walk.chunks.count; i++) {
        walk.chunks.items[i].first_row = rows;
        rows += walk.chunks.items[i].buffer.count;
    }
    if (rows <= MAX_ROWS) {
        fill_columns(&walk, rows);
    }
    for (size_t i = 0; i < walk.chunks.count; i++) {
        chunk_buffer_free(&walk.chunks.items[i].buffer);
    }
    LIST_FREE(&walk.chunks);
    return rows <= MAX_ROWS || error_set(error, "has more than %zu records; split it", MAX_ROWS);
}
