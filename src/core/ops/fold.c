/* Aggregates, by group and running. Those that choose one of the values give a view of its row, so
 * they work on every type. */
#include <math.h>

#include "chunks.h"
#include "fold.h"
#include "lutra/memory.h"
#include "lutra/ops.h"
#include "lutra/parallel.h"
#include "lutra/simd.h"
#include "sort.h"

static bool chooses_row(Fold fold) {
    return fold != FOLD_COUNT && fold != FOLD_SUM && fold != FOLD_MEAN;
}

static inline bool replaces(Fold fold, const Column *values, const State *state, int64_t cell) {
    if (state->count == 0 || fold == FOLD_LAST) {
        return true;
    }
    return fold == FOLD_MIN   ? cell_compare(values, cell, state->chosen) < 0
           : fold == FOLD_MAX ? cell_compare(values, cell, state->chosen) > 0
                              : false;
}

static inline void add_cell(Fold fold, const Column *values, State *state, size_t row,
                            int64_t cell) {
    if (fold == FOLD_COUNT) {
        state->count += values->type != TYPE_BOOL || cell;
        return;
    }
    if (!chooses_row(fold)) {
        if (values->type == TYPE_FLOAT) {
            state->float_sum += cell_float(cell);
        } else {
            state->sum += cell_int128(values->type, cell);
        }
    } else if (replaces(fold, values, state, cell)) {
        state->chosen = cell;
        state->row = (int32_t)row + 1;
    }
    state->count++;
}

static Column result_for(Fold fold, const Column *values, size_t count) {
    if (chooses_row(fold)) {
        return column_new_index(count, values->count);
    }
    if (fold == FOLD_COUNT) {
        return column_new(TYPE_INT, WIDTH_NARROW, count, false);
    }
    bool fraction = fold == FOLD_MEAN && values->unit == UNIT_NONE;
    return column_of_type(fraction ? TYPE_FLOAT : values->type, count);
}

/* False on overflow. */
static inline bool store_total(Fold fold, Type type, const State *state, Column *result,
                               size_t at) {
    int64_t divisor = fold == FOLD_MEAN && state->count ? state->count : 1;
    if (result->type == TYPE_FLOAT) {
        double total = type == TYPE_FLOAT ? state->float_sum : (double)state->sum;
        column_set(result, at, float_cell(total / (double)divisor), state->count > 0);
        return isfinite(total);
    }
    Int128 value = divisor == 1 ? state->sum : int128_divide(state->sum, divisor);
    column_set(result, at, (int64_t)value, state->count > 0);
    return int128_fits(type, value);
}

static inline bool store(Fold fold, Type type, const State *state, Column *result, size_t at) {
    if (fold == FOLD_COUNT) {
        column_set(result, at, state->count, true);
    } else if (chooses_row(fold)) {
        column_set(result, at, state->row, state->count > 0);
    } else {
        return store_total(fold, type, state, result, at);
    }
    return true;
}

INLINE bool fold_each(Fold fold, Column values, Range rows, const int32_t *groups, State *states,
                      Column *running) {
    bool fits = true;
    Column read = values; /* the compiler forgets what it knows of a column that it hands on */
    Vector vector;
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        size_t count = min_size(BATCH, rows.end - start);
        column_read(&read, start, count, &vector);
        for (size_t i = 0; i < count; i++) {
            State *state = &states[groups[start + i]];
            if (!vector.states[i]) {
                add_cell(fold, &values, state, start + i, vector.cells[i]);
            }
            fits &= !running || store(fold, values.type, state, running, start + i);
        }
    }
    return fits;
}

/* `running`, unless NULL, gets each row's result. The commonest folds get loops of their own. */
INLINE bool fold_rows(Fold fold, const Column *values, Range rows, const int32_t *groups,
                      State *states, Column *running) {
    if (values->type == TYPE_INT && (fold == FOLD_MIN || fold == FOLD_MAX || fold == FOLD_SUM)) {
        Column integers = *values;
        integers.type = TYPE_INT; /* as a constant, so that no cell's type is tested */
        return fold == FOLD_MIN   ? fold_each(FOLD_MIN, integers, rows, groups, states, running)
               : fold == FOLD_MAX ? fold_each(FOLD_MAX, integers, rows, groups, states, running)
                                  : fold_each(FOLD_SUM, integers, rows, groups, states, running);
    }
    switch (fold) {
    case FOLD_COUNT:
        return fold_each(FOLD_COUNT, *values, rows, groups, states, running);
    case FOLD_FIRST:
        return fold_each(FOLD_FIRST, *values, rows, groups, states, running);
    case FOLD_LAST:
        return fold_each(FOLD_LAST, *values, rows, groups, states, running);
    default:
        return fold_each(fold, *values, rows, groups, states, running);
    }
}

/* The rows are folded in chunks on all cores, each into states of its own. */
typedef struct {
    Fold fold;
    const Column *values, *groups;
    size_t chunks;
    State *states;
} Folding;

static State *states_of(const Folding *job, size_t chunk) {
    return job->states + chunk * items_per_chunk(job->groups, sizeof(State));
}

/* Each addition waits for the one before, so the sum stays in a register while the group does. */
static void add_floats(const Column *values, Range rows, const int32_t *groups, State *states) {
    Vector vector;
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        size_t count = min_size(BATCH, rows.end - start);
        column_read(values, start, count, &vector);
        for (size_t i = 0; i < count;) {
            int32_t group = groups[start + i];
            double sum = states[group].float_sum;
            int64_t added = 0;
            for (; i < count && groups[start + i] == group; i++) {
                sum += cell_float(vector.cells[i]); /* 0 for a null */
                added += !vector.states[i];
            }
            states[group].float_sum = sum;
            states[group].count += added;
        }
    }
}

/* The group of all these rows, or 0 if they have several. */
VECTORISED static int32_t sole_group(const Column *groups, Range rows) {
    if (groups->highest == 1) {
        return 1;
    }
    const int32_t *numbers = groups->cells;
    int32_t difference = 0;
    for (size_t row = rows.start; row < rows.end; row++) {
        difference |= numbers[row] ^ numbers[rows.start];
    }
    return difference ? 0 : numbers[rows.start];
}

static void fold_batches(const Folding *job, Range rows, State *states) {
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        Range batch = {start, min_size(start + BATCH, rows.end)};
        int32_t group = sole_group(job->groups, batch);
        if (group) {
            fold_at_once(job->fold, job->values, batch, &states[group]);
        } else {
            fold_rows(job->fold, job->values, batch, job->groups->cells, states, NULL);
        }
    }
}

static void fold_chunk(void *context, size_t chunk) {
    const Folding *job = context;
    Range rows = chunk_rows(job->groups, job->chunks, chunk);
    if (can_fold_at_once(job->fold, job->values)) {
        fold_batches(job, rows, states_of(job, chunk));
    } else if (job->values->type == TYPE_FLOAT && job->fold == FOLD_SUM) {
        add_floats(job->values, rows, job->groups->cells, states_of(job, chunk));
    } else {
        fold_rows(job->fold, job->values, rows, job->groups->cells, states_of(job, chunk), NULL);
    }
}

static void add_state(Fold fold, const Column *values, State *state, const State *later) {
    if (!chooses_row(fold)) {
        state->sum += later->sum;
    } else if (later->count > 0 && replaces(fold, values, state, later->chosen)) {
        state->chosen = later->chosen;
        state->row = later->row;
    }
    state->count += later->count;
}

/* A sum of floats depends on their order, so it is made in one chunk. The caller frees the result.
 */
static State *fold_all(Fold fold, const Column *values, const Column *groups) {
    bool adds_floats = values->type == TYPE_FLOAT && (fold == FOLD_SUM || fold == FOLD_MEAN);
    Folding job = {fold, values, groups, .chunks = adds_floats ? 1 : chunks_for(groups)};
    job.states = memory_zeroed(job.chunks * items_per_chunk(groups, sizeof(State)), sizeof(State));
    parallel_for(job.chunks, fold_chunk, &job);
    for (size_t chunk = 1; chunk < job.chunks; chunk++) {
        for (size_t group = 1; group <= groups->highest; group++) {
            add_state(fold, values, &job.states[group], &states_of(&job, chunk)[group]);
        }
    }
    return job.states;
}

static void choose_ranks(const Column *values, const Column *groups, int64_t per_million,
                         State *states) {
    int32_t *rows = rows_at_percentile(values, groups, per_million);
    for (size_t group = 1; group <= groups->highest; group++) {
        states[group].row = rows[group];
    }
    memory_free(rows);
}

static bool finish(Fold fold, const Column *values, Column made, bool fits, Column *result,
                   Error *error) {
    if (fits && chooses_row(fold)) {
        columns_take(values, 1, &made, result);
    } else if (fits) {
        *result = column_share(&made);
    }
    column_release(&made);
    return fits || error_set(error, "overflow: a sum does not fit in 64 bits");
}

bool fold_groups(Fold fold, const Column *values, const Column *groups, int64_t per_million,
                 Column *result, Error *error) {
    State *states = fold_all(fold, values, groups);
    bool fits = true;
    if (fold == FOLD_PERCENTILE) {
        choose_ranks(values, groups, per_million, states);
    }
    Column made = result_for(fold, values, groups->highest);
    for (size_t group = 0; group < groups->highest; group++) {
        fits &= store(fold, values->type, &states[group + 1], &made, group);
    }
    memory_free(states);
    return finish(fold, values, made, fits, result, error);
}

bool fold_whole(Fold fold, const Column *values, int64_t per_million, Column *result,
                Error *error) {
    Column groups = {.count = values->count, .highest = 1}; /* whose cells are never read */
    Column firsts = {0};
    if (!can_fold_at_once(fold, values)) {
        groups = rows_grouped(values, 0, values->count, &firsts);
    }
    bool fits = fold_groups(fold, values, &groups, per_million, result, error);
    column_release(&groups);
    column_release(&firsts);
    return fits;
}

/* While the group stays the same, its count stays in a register. */
static void count_running(const Column *values, const Column *groups, int32_t *counts) {
    const int32_t *numbers = groups->cells;
    int32_t *totals = memory_zeroed(groups->highest + 1, sizeof *totals);
    int32_t untrue = untrue_cell(values->type);
    int32_t room[BATCH];
    int32_t group = 0;
    int32_t total = 0;
    for (size_t start = 0; start < values->count; start += BATCH) {
        size_t count = min_size(BATCH, values->count - start);
        const int32_t *cells = column_read_small(values, start, count, room);
        for (size_t i = 0; i < count; i++) {
            if (numbers[start + i] != group) {
                totals[group] = total;
                group = numbers[start + i];
                total = totals[group];
            }
            total += is_true_cell(cells[i], untrue);
            counts[start + i] = total;
        }
    }
    memory_free(totals);
}

bool fold_running(Fold fold, const Column *values, const Column *groups, Column *result,
                  Error *error) {
    Column made = result_for(fold, values, values->count);
    if (fold == FOLD_COUNT) {
        count_running(values, groups, made.cells);
        return finish(fold, values, made, true, result, error);
    }
    State *states = memory_zeroed(groups->highest + 1, sizeof(State));
    bool fits = fold_rows(fold, values, (Range){0, values->count}, groups->cells, states, &made);
    memory_free(states);
    return finish(fold, values, made, fits, result, error);
}

Column fold_concat(const Column *symbols, const Column *groups, Text separator) {
    Column result = column_of_type(TYPE_SYMBOL, groups->highest);
    Column order = rows_sorted(groups, &(bool){false}, 1, groups->count);
    const int32_t *next = order.cells;
    const int32_t *end = next + order.count;
    Buffer text = {0};
    for (size_t group = 0; group < result.count; group++) {
        size_t parts = 0;
        text.length = 0;
        for (; next < end && (size_t)((const int32_t *)groups->cells)[*next - 1] == group + 1;
             next++) {
            int64_t cell;
            if (column_get(symbols, (size_t)*next - 1, &cell)) {
                buffer_add(&text, parts++ ? separator : TEXT(""));
                buffer_add(&text, symbol_text((Symbol)cell));
            }
        }
        column_set(&result, group, symbol_intern(buffer_text(&text)), parts > 0);
    }
    buffer_free(&text);
    column_release(&order);
    return result;
}
