/* Walks stretches of records on all cores. Each piece of them fills a tray, and the trays are then
 * put end to end. */
#include "lutra/parallel.h"
#include "stepper.h"
#include "tray.h"

enum { BITS_PER_PIECE = 1 << 22, BITS_PER_STRETCH = 256, BITS_PER_RECORD = 384 };

typedef struct {
    Range stretches;
    size_t bits, first_row;
    Tray tray;
} WalkPiece;

typedef struct {
    const Program *program;
    Source *source;
    Stretches stretches;
    LIST_OF(WalkPiece) pieces;
    Column *columns;
    Column *outcomes; /* those among them that have a row for each stretch */
} Walk;

typedef struct {
    int64_t origin, start, end, routine;
} Bounds;

/* False for a stretch that is passed over. One that reaches past the source is cut to fit. */
static bool bounds_at(const Walk *walk, size_t row, Bounds *bounds) {
    const Stretches *given = &walk->stretches;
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

static void cut_into_pieces(Walk *walk) {
    WalkPiece piece = {0};
    size_t count = walk->stretches.origins->count;
    for (size_t row = 0; row < count; row++) {
        Bounds bounds;
        piece.bits += BITS_PER_STRETCH;
        piece.bits += bounds_at(walk, row, &bounds) ? (size_t)(bounds.end - bounds.start) : 0;
        if (piece.bits >= BITS_PER_PIECE || row + 1 == count) {
            piece.stretches.end = row + 1;
            LIST_ADD(&walk->pieces, piece);
            piece = (WalkPiece){.stretches.start = row + 1};
        }
    }
}

static Column shape_at(const Program *program, size_t column) {
    if (column >= program->column_count) {
        bool is_span = column - program->column_count == WALK_SPAN;
        return is_span ? (Column){.type = TYPE_TEXT, .width = WIDTH_WIDE}
                       : (Column){.type = TYPE_INT, .width = WIDTH_NARROW};
    }
    Column shape = program->shapes[column];
    return shape.type == TYPE_TEXT ? (Column){.type = TYPE_SYMBOL, .width = WIDTH_NARROW} : shape;
}

/* In bits from the start of the source, wherever the origin has moved. */
static uint64_t place_of(const Walk *walk, const Stepper *stepper) {
    return 8 * (uint64_t)(stepper->origin - walk->source->data) + stepper->at;
}

/* False, with the tray's row null again, if there is no whole record. */
INLINE bool read_record(const Walk *walk, Stepper *stepper, Block routine, Tray *tray) {
    uint64_t start = place_of(walk, stepper);
    if (tray->count == tray->cleared) {
        tray_make_room(tray, 1);
    }
    const Target *own = tray->columns.items + walk->program->column_count;
    stepper->row = tray->count;
    if (run_block(stepper, routine) && place_of(walk, stepper) > start) {
        size_t length = piece_count(place_of(walk, stepper) - start, 8);
        store_cell(&own[WALK_SPAN], tray->count++,
                   span_cell(start / 8, min_size(length, MAX_TEXT_LENGTH)));
        return true;
    }
    stepper->stop = stepper->stop ? stepper->stop : STOP_MISPLACED;
    for (const Target *target = tray->columns.items; target < own; target++) {
        clear_cells(target, tray->count, 1);
    }
    return false;
}

static void set_outcome(const Walk *walk, size_t which, size_t row, uint64_t value, bool is_set) {
    column_set(&walk->outcomes[which], row, (int64_t)value, is_set && value <= INT64_MAX);
}

static void walk_stretch(const Walk *walk, Stepper *stepper, size_t row, Tray *tray) {
    Bounds bounds;
    if (!bounds_at(walk, row, &bounds)) {
        set_outcome(walk, WALK_COUNT, row, 0, true);
        return;
    }
    Block routine = walk->program->routines.items[bounds.routine - 1];
    int64_t clock;
    stepper->clock = column_get(walk->stretches.clocks, row, &clock) ? (uint64_t)clock : 0;
    stepper_begin(stepper, walk->source->data + bounds.origin, (uint64_t)bounds.start,
                  (uint64_t)bounds.end);
    size_t first_row = tray->count;
    uint64_t steps_back = 0;
    uint64_t last_time = 0;
    while ((stepper->at += (0 - stepper->at) % 8) < stepper->end) {
        uint64_t start = place_of(walk, stepper) - 8 * (uint64_t)bounds.origin;
        if (!read_record(walk, stepper, routine, tray)) {
            set_outcome(walk, WALK_STOP, row, stepper->stop, true);
            set_outcome(walk, WALK_STOPPED_AT, row, start, true);
            set_outcome(walk, WALK_STOP_VALUE, row, stepper->stop_value,
                        stepper->stop == STOP_NO_CASE);
            break;
        }
        store_cell(&tray->columns.items[walk->program->column_count + WALK_PARENT], stepper->row,
                   (int64_t)row + 1);
        if (stepper->row == first_row) {
            set_outcome(walk, WALK_FIRST_TIME, row, stepper->clock, true);
        }
        steps_back += stepper->clock < last_time;
        last_time = stepper->clock;
    }
    set_outcome(walk, WALK_COUNT, row, tray->count - first_row, true);
    set_outcome(walk, WALK_LAST_TIME, row, last_time, tray->count > first_row);
    set_outcome(walk, WALK_STEPS_BACK, row, steps_back, true);
}

static size_t record_columns(const Walk *walk) {
    return walk->program->column_count + WALK_RECORD_COLUMNS;
}

static void walk_piece(void *context, size_t index) {
    const Walk *walk = context;
    WalkPiece *piece = &walk->pieces.items[index];
    Tray *tray = &piece->tray;
    tray->expected = min_size(piece->bits, 4 * BITS_PER_PIECE) / BITS_PER_RECORD;
    for (size_t i = 0; i < record_columns(walk); i++) {
        Column shape = shape_at(walk->program, i);
        LIST_ADD(&tray->columns,
                 (Target){.type = shape.type, .narrow = shape.width == WIDTH_NARROW});
    }
    Stepper stepper = {walk->program, .targets = tray->columns.items};
    for (size_t row = piece->stretches.start; row < piece->stretches.end; row++) {
        walk_stretch(walk, &stepper, row, tray);
    }
    buffer_free(&stepper.written);
}

static void copy_piece(void *context, size_t index) {
    const Walk *walk = context;
    WalkPiece *piece = &walk->pieces.items[index];
    tray_copy(&piece->tray, walk->columns, piece->first_row);
    tray_free(&piece->tray);
    piece->tray = (Tray){0};
}

static void fill_columns(Walk *walk, size_t rows) {
    for (size_t i = 0; i < record_columns(walk); i++) {
        bool has_nulls = false;
        for (size_t piece = 0; piece < walk->pieces.count; piece++) {
            has_nulls = has_nulls || tray_has_nulls(&walk->pieces.items[piece].tray, i);
        }
        Column shape = shape_at(walk->program, i);
        walk->columns[i] = i == walk->program->column_count + WALK_PARENT
                               ? column_new_index(rows, walk->stretches.origins->count)
                               : column_new(shape.type, shape.width, rows, has_nulls);
        walk->columns[i].source = shape.type == TYPE_TEXT ? source_retain(walk->source) : NULL;
    }
    parallel_for(walk->pieces.count, copy_piece, walk);
}

bool program_walk(const Program *program, Source *source, Stretches stretches, Column *columns,
                  Error *error) {
    Walk walk = {program, source, stretches, .columns = columns};
    walk.outcomes = columns + record_columns(&walk);
    for (size_t i = 0; i < WALK_STRETCH_COLUMNS; i++) {
        walk.outcomes[i] = column_new(TYPE_INT, WIDTH_WIDE, stretches.origins->count, true);
        column_clear(&walk.outcomes[i], 0, stretches.origins->count);
    }
    cut_into_pieces(&walk);
    parallel_try(walk.pieces.count, walk_piece, &walk);
    size_t rows = 0;
    for (size_t i = 0; i < walk.pieces.count; i++) {
        walk.pieces.items[i].first_row = rows;
        rows += walk.pieces.items[i].tray.count;
    }
    if (rows <= MAX_ROWS) {
        fill_columns(&walk, rows);
    }
    for (size_t i = 0; i < walk.pieces.count; i++) {
        tray_free(&walk.pieces.items[i].tray);
    }
    LIST_FREE(&walk.pieces);
    return rows <= MAX_ROWS || error_set(error, "has more than %zu records; split it", MAX_ROWS);
}
