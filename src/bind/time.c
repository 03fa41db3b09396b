/* The operations in time. A table's spans are a list of columns: groups, starts, lengths, and
 * perhaps places. */
#include "bind.h"
#include "lutra/ops.h"
#include "lutra/sweep.h"

enum { LEFT_AT = 1, RIGHT_AT = 2 };
enum { GROUPS, STARTS, LENGTHS, PLACES };

static Spans check_spans(lua_State *L, int index) {
    size_t count;
    const Column *columns = check_columns(L, index, ANY_ROWS, &count);
    luaL_argcheck(L, count >= PLACES && columns[GROUPS].is_index, index, "spans expected");
    for (size_t i = 0; i < count; i++) {
        luaL_argcheck(L, columns[i].count == columns->count, index, "columns differ in length");
    }
    return (Spans){&columns[GROUPS], &columns[STARTS], &columns[LENGTHS],
                   count > PLACES ? &columns[PLACES] : NULL};
}

static void check_two_tables(lua_State *L, Spans *left, Spans *right) {
    *left = check_spans(L, LEFT_AT);
    *right = check_spans(L, RIGHT_AT);
    luaL_argcheck(L, left->groups->highest <= right->groups->highest, RIGHT_AT, "other groups");
}

/* Gives the core's results to the list on top of the stack, or else says why there are none. */
static int deliver(lua_State *L, bool done, const Column *columns, size_t count,
                   const Error *error) {
    if (!done) {
        return push_failure(L, error);
    }
    hand_over_columns(L, columns, count);
    return 1;
}

enum { PIECE_COLUMNS = 4, NESTING_COLUMNS = 3 };

static int deliver_pieces(lua_State *L, bool done, const Pieces *pieces, const Error *error) {
    Column columns[] = {pieces->rows, pieces->starts, pieces->lengths, pieces->others};
    return deliver(L, done, columns, PIECE_COLUMNS, error);
}

static int relate(lua_State *L, bool (*operation)(Spans, Spans, Pieces *, Error *)) {
    Spans left;
    Spans right;
    check_two_tables(L, &left, &right);
    push_column_list(L, PIECE_COLUMNS);
    Pieces pieces = {0};
    Error error;
    return deliver_pieces(L, operation(left, right, &pieces, &error), &pieces, &error);
}

static int intersect(lua_State *L) {
    return relate(L, spans_intersect);
}

static int subtract(lua_State *L) {
    return relate(L, spans_subtract);
}

static int look_up(lua_State *L, bool (*operation)(Spans, Spans, Column *, Error *)) {
    Spans left;
    Spans right;
    check_two_tables(L, &left, &right);
    Column *rows = push_column_list(L, 1);
    Error error;
    return deliver(L, operation(left, right, rows, &error), rows, 1, &error);
}

static int latest(lua_State *L) {
    return look_up(L, spans_latest);
}

static int enclosing(lua_State *L) {
    return look_up(L, spans_enclosing);
}

static const Column *check_beside(lua_State *L, int index, Spans spans) {
    const Column *column = check_column(L, index);
    luaL_argcheck(L, column->count == spans.starts->count, index, "columns differ in length");
    return column;
}

/* After the two tables come the addresses of each, and the sizes of the second. */
static int covering(lua_State *L) {
    Addresses left = {0};
    Addresses right = {0};
    check_two_tables(L, &left.times, &right.times);
    left.addresses = check_beside(L, 3, left.times);
    right.addresses = check_beside(L, 4, right.times);
    right.sizes = check_beside(L, 5, right.times);
    Column *rows = push_column_list(L, 1);
    Error error;
    return deliver(L, spans_covering(left, right, rows, &error), rows, 1, &error);
}

static int unite(lua_State *L) {
    Spans spans = check_spans(L, LEFT_AT);
    push_column_list(L, PIECE_COLUMNS);
    Pieces pieces = {0};
    Error error;
    return deliver_pieces(L, spans_unite(spans, &pieces, &error), &pieces, &error);
}

static int cut(lua_State *L) {
    Spans spans = check_spans(L, LEFT_AT);
    int64_t width = luaL_checkinteger(L, 2);
    luaL_argcheck(L, width > 0, 2, "out of range");
    push_column_list(L, PIECE_COLUMNS);
    Pieces pieces = {0};
    Error error;
    return deliver_pieces(L, spans_cut(spans, width, &pieces, &error), &pieces, &error);
}

static int nest(lua_State *L) {
    Spans spans = check_spans(L, LEFT_AT);
    push_column_list(L, NESTING_COLUMNS);
    Nesting nesting = {0};
    Error error;
    bool done = spans_nest(spans, &nesting, &error);
    Column columns[] = {nesting.depths, nesting.parents, nesting.selves};
    return deliver(L, done, columns, NESTING_COLUMNS, &error);
}

static int number_keys(lua_State *L) {
    size_t count;
    size_t right_count;
    size_t right_rows = check_size(L, 4, MAX_ROWS);
    const Column *left = check_keys(L, 1, check_size(L, 2, MAX_ROWS), &count);
    const Column *right = check_keys(L, 3, right_rows, &right_count);
    luaL_argcheck(L, count > 0 && count == right_count, 3, "keys do not pair up");
    Column *left_groups = push_column(L);
    Column *right_groups = push_column(L);
    rows_keyed(left, right, count, left_groups, right_groups);
    return 2;
}

/* Gives the rows in order, or else whether they are so already. */
static int merge(lua_State *L) {
    const Column *first = check_column(L, 1);
    const Column *second = check_column(L, 2);
    luaL_argcheck(L, first->count == second->count, 2, "columns differ in length");
    Runs runs = rows_merged(first, second, push_column(L));
    if (runs != RUNS_MERGED) {
        lua_pushboolean(L, runs == RUNS_ONE);
    }
    return 1;
}

void bind_time(lua_State *L) {
    static const luaL_Reg functions[] = {{"intersect", intersect},
                                         {"subtract", subtract},
                                         {"latest", latest},
                                         {"enclosing", enclosing},
                                         {"unite", unite},
                                         {"cut", cut},
                                         {"nest", nest},
                                         {"number_keys", number_keys},
                                         {"merge", merge},
                                         {"covering", covering},
                                         {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
