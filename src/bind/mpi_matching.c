#include "lutra/mpi_matching.h"

#include "bind.h"

/* The columns of moves, and of outcomes, in the order in which Lua lists them. */
enum {
    KIND,
    STEP,
    RUNNER,
    PEER,
    LABEL,
    HANDLE,
    BLOCKS,
    EAGER,
    SIZE,
    TYPE,
    ROOM,
    ROOM_TYPE,
    CHANNEL
};
enum { MOVE_COLUMNS = CHANNEL + CHANNELS, OUTCOME_COLUMNS = 7 };

static int64_t cell_or(const Column *column, size_t row, int64_t otherwise) {
    int64_t cell;
    return column_get(column, row, &cell) ? cell : otherwise;
}

/* A null is `least`. */
static int32_t check_within(lua_State *L, const Column *column, size_t row, int64_t least,
                            size_t end) {
    int64_t cell = cell_or(column, row, least);
    luaL_argcheck(L, cell >= least && cell < (int64_t)end, 2, "a number is out of range");
    return (int32_t)cell;
}

static Move check_move(lua_State *L, const Column *columns, size_t row, size_t runners) {
    size_t numbers = columns->count + 1;
    Move move = {
        .kind = (MoveKind)check_within(L, &columns[KIND], row, 0, MOVE_PASS + 1),
        .step = check_within(L, &columns[STEP], row, 1, MAX_ROWS),
        .runner = check_within(L, &columns[RUNNER], row, 0, runners),
        .peer = check_within(L, &columns[PEER], row, -1, runners),
        .label = check_within(L, &columns[LABEL], row, 0, numbers),
        .handle = check_within(L, &columns[HANDLE], row, 0, numbers),
        .blocks = cell_or(&columns[BLOCKS], row, false),
        .eager = cell_or(&columns[EAGER], row, false),
        .load = {cell_or(&columns[SIZE], row, NO_NUMBER), cell_or(&columns[TYPE], row, NO_NUMBER)},
        .room = {cell_or(&columns[ROOM], row, NO_NUMBER),
                 cell_or(&columns[ROOM_TYPE], row, NO_NUMBER)}};
    for (size_t i = 0; i < CHANNELS; i++) {
        move.channels[i] = check_within(L, &columns[CHANNEL + i], row, 0, numbers);
    }
    return move;
}

static void fill_outcomes(const Outcomes *outcomes, Column *columns) {
    for (size_t i = 0; i < OUTCOME_COLUMNS; i++) {
        columns[i] = column_new(TYPE_INT, WIDTH_NARROW, outcomes->count, true);
    }
    for (size_t row = 0; row < outcomes->count; row++) {
        Outcome outcome = outcomes->items[row];
        const int32_t from_one[] = {(int32_t)outcome.kind + 1, outcome.turn.row,
                                    outcome.turn.move,         outcome.other.row,
                                    outcome.other.move,        outcome.round};
        for (size_t i = 0; i < OUTCOME_COLUMNS - 1; i++) {
            column_set(&columns[i], row, from_one[i], from_one[i] > 0);
        }
        column_set(&columns[OUTCOME_COLUMNS - 1], row, outcome.awaited, outcome.awaited >= 0);
    }
}

static int run(lua_State *L) {
    size_t count = check_size(L, 3, MAX_ROWS - 1);
    size_t runners = check_size(L, 4, MAX_ROWS);
    size_t given;
    const Column *columns = check_columns(L, 2, count, &given);
    luaL_argcheck(L, given == MOVE_COLUMNS, 2, "the columns of moves expected");
    Move *moves = push_scratch(L, count, sizeof(Move));
    for (size_t row = 0; row < count; row++) {
        moves[row] = check_move(L, columns, row, runners);
        luaL_argcheck(L, row == 0 || moves[row].step >= moves[row - 1].step, 2, "out of order");
    }
    Column *results = push_column_list(L, OUTCOME_COLUMNS);
    Outcomes outcomes = mpi_match(check_column(L, 1), moves, count, runners);
    fill_outcomes(&outcomes, results);
    LIST_FREE(&outcomes);
    hand_over_columns(L, results, OUTCOME_COLUMNS);
    return 1;
}

void bind_mpi_matching(lua_State *L) {
    static const luaL_Reg functions[] = {{"mpi_match", run}, {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
