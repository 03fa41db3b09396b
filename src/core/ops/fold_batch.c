/* Aggregates of a batch whose rows are all of one group, in loops that use vector instructions. */
#include "fold.h"
#include "lutra/simd.h"

VECTORISED static int64_t count_cells(const Column *values, Range rows) {
    size_t count = rows.end - rows.start;
    int32_t room[BATCH];
    const int32_t *cells = column_read_small(values, rows.start, count, room);
    int32_t untrue = untrue_cell(values->type);
    int32_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += is_true_cell(cells[i], untrue);
    }
    return total;
}

/* The halves of the cells are added apart, so that neither sum can overflow. */
VECTORISED static void add_integers(const Column *values, Range rows, State *state) {
    size_t count = rows.end - rows.start;
    Vector vector;
    column_read(values, rows.start, count, &vector);
    int64_t high = 0;
    int64_t low = 0;
    int64_t present = 0;
    for (size_t i = 0; i < count; i++) {
        high += vector.cells[i] >> 32;
        low += (uint32_t)vector.cells[i];
        present += !vector.states[i];
    }
    state->sum += (Int128)high * ((Int128)1 << 32) + low;
    state->count += present;
}

static void choose(State *state, size_t row, int64_t cell) {
    state->chosen = cell;
    state->row = (int32_t)row + 1;
    state->count++;
}

/* Inverting the bits of the cells reverses their order. */
VECTORISED static void choose_extreme(Fold fold, const Column *values, Range rows, State *state) {
    size_t count = rows.end - rows.start;
    Vector vector;
    column_read(values, rows.start, count, &vector);
    int64_t inversion = fold == FOLD_MAX ? -1 : 0;
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        int64_t cell = vector.cells[i] ^ inversion;
        cell = vector.states[i] ? INT64_MAX : cell;
        least = cell < least ? cell : least;
    }
    if (state->count > 0 && least >= (state->chosen ^ inversion)) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (vector.cells[i] == (least ^ inversion) && !vector.states[i]) {
            choose(state, rows.start + i, vector.cells[i]);
            return;
        }
    }
}

static void choose_end(Fold fold, const Column *values, Range rows, State *state) {
    if (fold == FOLD_FIRST && state->count > 0) {
        return;
    }
    for (size_t i = 0; i < rows.end - rows.start; i++) {
        size_t row = fold == FOLD_FIRST ? rows.start + i : rows.end - 1 - i;
        int64_t cell;
        if (column_get(values, row, &cell)) {
            choose(state, row, cell);
            return;
        }
    }
}

bool can_fold_at_once(Fold fold, const Column *values) {
    if (fold == FOLD_COUNT || fold == FOLD_FIRST || fold == FOLD_LAST) {
        return true;
    }
    return fold != FOLD_PERCENTILE && values->type == TYPE_INT;
}

void fold_at_once(Fold fold, const Column *values, Range rows, State *state) {
    if (values->type == TYPE_NULL) {
        return;
    }
    if (fold == FOLD_COUNT) {
        state->count += count_cells(values, rows);
    } else if (fold == FOLD_FIRST || fold == FOLD_LAST) {
        choose_end(fold, values, rows, state);
    } else if (fold == FOLD_MIN || fold == FOLD_MAX) {
        choose_extreme(fold, values, rows, state);
    } else {
        add_integers(values, rows, state);
    }
}
