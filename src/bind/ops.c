#include "lutra/ops.h"

#include "bind.h"
#include "lutra/demangle.h"
#include "lutra/expr.h"

static const char *const fold_names[] = {"count", "sum",  "min",        "max", "first",
                                         "last",  "mean", "percentile", NULL};

enum { MAX_DEPTH = 1000, MAX_INSTRUCTIONS = 1 << 16 };

typedef LIST_OF(Instruction) Program;

/* Adds the tree on top of the stack to a postfix program. False if it is too large. */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it */
static bool add_instructions(lua_State *L, size_t rows, int depth, Program *program) {
    if (depth > MAX_DEPTH || program->count > MAX_INSTRUCTIONS) {
        return false;
    }
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    luaL_checktype(L, -1, LUA_TTABLE);
    Instruction instruction = {.column = field_column(L, -1, "column", rows)};
    if (!instruction.column) {
        instruction.op = operator_named(field_text(L, -1, "operator").data);
        instruction.type = (Type)field_option(L, -1, "type", type_names);
        luaL_argcheck(L, instruction.op, 1, "unknown operator");
    }
    for (lua_Integer i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++) {
        if (!add_instructions(L, rows, depth + 1, program)) {
            return false;
        }
        instruction.arity++;
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
    LIST_ADD(program, instruction);
    return true;
}

/* One list serves every call, so an error leaks nothing. No Lua runs while it is in use. */
static int evaluate(lua_State *L) {
    static Program program;
    collect_symbols(L);
    size_t rows = check_size(L, 2, MAX_ROWS);
    Column *result = push_column(L);
    program.count = 0;
    lua_pushvalue(L, 1);
    if (!add_instructions(L, rows, 1, &program)) {
        return push_failure(L, &(Error){"it is too long"});
    }
    lua_pop(L, 1);
    Error error;
    bool fits = expr_run(program.items, program.count, rows, result, &error);
    check_interrupt(L);
    return fits ? 1 : push_failure(L, &error);
}

/* The result has the keys of the argument, which may be names or a list's. */
static int take(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    const Column *rows = check_column(L, 2);
    size_t length = check_size(L, 3, MAX_ROWS);
    size_t count = count_entries(L, 1);
    Column *columns = push_held_columns(L, count);
    Column *views = push_scratch(L, count, sizeof(Column));
    Column **owners = push_scratch(L, count, sizeof(Column *));
    lua_createtable(L, 0, (int)count);
    lua_pushnil(L);
    for (size_t i = 0; i < count && lua_next(L, 1); i++) {
        columns[i] = column_share(check_column(L, -1));
        luaL_argcheck(L, columns[i].count == length, 1, "columns differ in length");
        lua_copy(L, -2, -1);
        owners[i] = push_column(L);
        lua_rawset(L, -4);
    }
    lua_pop(L, 1);
    columns_take(columns, count, rows, views);
    for (size_t i = 0; i < count; i++) {
        *owners[i] = views[i];
    }
    return 1;
}

static int as_index(lua_State *L) {
    const Column *rows = check_column(L, 1);
    size_t highest = check_size(L, 2, MAX_ROWS);
    Column *result = push_column(L);
    *result = column_as_index(rows, highest);
    return 1;
}

static int concat(lua_State *L) {
    size_t count;
    const Column *parts = check_columns(L, 1, ANY_ROWS, &count);
    Column *result = push_column(L);
    *result = column_concat(parts, count);
    return 1;
}

static int where(lua_State *L) {
    const Column *condition = check_column(L, 1);
    Column *result = push_column(L);
    *result = rows_where(condition, NULL);
    return 1;
}

static int where_inverted(lua_State *L) {
    const Column *condition = check_column(L, 1);
    Column *rows = push_column(L);
    Column *places = push_column(L);
    *rows = rows_where(condition, places);
    return 2;
}

const Column *check_keys(lua_State *L, int index, size_t rows, size_t *count) {
    luaL_checktype(L, index, LUA_TTABLE);
    for (lua_Integer i = 1; lua_rawgeti(L, index, i) != LUA_TNIL; i++) {
        column_compact(check_column(L, -1));
        lua_pop(L, 1);
    }
    const Column *keys = check_columns(L, index, rows, count);
    if (*count > MAX_KEYS) {
        luaL_error(L, "more than %d keys", MAX_KEYS);
    }
    return keys;
}

static int sort(lua_State *L) {
    size_t rows = check_size(L, 3, MAX_ROWS);
    size_t count;
    const Column *keys = check_keys(L, 1, rows, &count);
    bool descending[MAX_KEYS];
    for (size_t i = 0; i < count; i++) {
        lua_geti(L, 2, (lua_Integer)i + 1);
        descending[i] = lua_toboolean(L, -1);
        lua_pop(L, 1);
    }
    Column *result = push_column(L);
    *result = rows_sorted(keys, descending, count, rows);
    check_interrupt(L);
    return 1;
}

static int group(lua_State *L) {
    size_t rows = check_size(L, 2, MAX_ROWS);
    size_t count;
    const Column *keys = check_keys(L, 1, rows, &count);
    Column *groups = push_column(L);
    Column *firsts = push_column(L);
    *groups = rows_grouped(keys, count, rows, firsts);
    return 2;
}

static int join(lua_State *L) {
    size_t count;
    size_t right_count;
    size_t right_rows = check_size(L, 4, MAX_ROWS);
    const Column *left = check_keys(L, 1, check_size(L, 2, MAX_ROWS), &count);
    const Column *right = check_keys(L, 3, right_rows, &right_count);
    luaL_argcheck(L, count > 0 && count == right_count, 3, "keys do not pair up");
    Column *lefts = push_column(L);
    Column *rights = push_column(L);
    Error error;
    return rows_joined(left, right, count, lefts, rights, &error) ? 2 : push_failure(L, &error);
}

static const Column *check_groups(lua_State *L, int index, Column *values) {
    column_compact(values);
    const Column *groups = check_column(L, index);
    luaL_argcheck(L, groups->is_index && groups->count == values->count, index, "groups expected");
    return groups;
}

static int fold(lua_State *L) {
    Fold kind = (Fold)luaL_checkoption(L, 1, NULL, fold_names);
    Column *values = check_column(L, 2);
    const Column *groups = lua_isnoneornil(L, 3) ? NULL : check_groups(L, 3, values);
    int64_t per_million = kind == FOLD_PERCENTILE ? (int64_t)check_size(L, 4, 1000000) : 0;
    Column *result = push_column(L);
    Error error;
    bool ok = groups ? fold_groups(kind, values, groups, per_million, result, &error)
                     : fold_whole(kind, values, per_million, result, &error);
    check_interrupt(L);
    return ok ? 1 : push_failure(L, &error);
}

static int concat_groups(lua_State *L) {
    Column *symbols = check_column(L, 1);
    const Column *groups = check_groups(L, 2, symbols);
    Text separator = check_text(L, 3);
    Column *result = push_column(L);
    *result = fold_concat(symbols, groups, separator);
    check_interrupt(L);
    return 1;
}

static int running(lua_State *L) {
    Fold kind = (Fold)luaL_checkoption(L, 1, NULL, fold_names);
    Column *values = check_column(L, 2);
    const Column *groups = check_groups(L, 3, values);
    Error error;
    return fold_running(kind, values, groups, push_column(L), &error) ? 1 : push_failure(L, &error);
}

static int neighbours(lua_State *L) {
    const Column *groups = check_groups(L, 1, check_column(L, 1));
    Column *result = push_column(L);
    *result = rows_neighbouring(groups, lua_toboolean(L, 2));
    return 1;
}

static int pair(lua_State *L) {
    Column *opens = check_column(L, 2);
    Column *closes = check_column(L, 3);
    const Column *groups = check_groups(L, 1, opens);
    check_groups(L, 1, closes);
    Column *mate = push_column(L);
    Column *parent = push_column(L);
    Column *depth = push_column(L);
    Pairing pairing = rows_paired(groups, opens, closes);
    *mate = pairing.mate;
    *parent = pairing.parent;
    *depth = pairing.depth;
    return 3;
}

static int lanes(lua_State *L) {
    const Column *groups = NULL;
    for (int i = 2; i <= 4; i++) {
        groups = check_groups(L, 1, check_column(L, i));
    }
    Column *result = push_column(L);
    *result = rows_on_lanes(groups, check_column(L, 2), check_column(L, 3), check_column(L, 4));
    check_interrupt(L);
    return 1;
}

static int paths(lua_State *L) {
    Column *parents = check_column(L, 2);
    const Column *groups = check_groups(L, 1, parents);
    Column *result = push_column(L);
    *result = rows_by_path(parents, groups);
    return 1;
}

static int preorder(lua_State *L) {
    Column *parents = check_column(L, 2);
    const Column *groups = check_groups(L, 1, parents);
    Column *depth = push_column(L);
    Column *order = push_column(L);
    Column *size = push_column(L);
    Column *is_repeated = push_column(L);
    Preorder walk = rows_in_preorder(parents, groups);
    *depth = walk.depth;
    *order = walk.order;
    *size = walk.size;
    *is_repeated = walk.is_repeated;
    return 4;
}

static int demangle(lua_State *L) {
    const Column *names = check_column(L, 1);
    luaL_argcheck(L, names->type == TYPE_NULL || names->type >= TYPE_SYMBOL, 1, "text expected");
    Column *result = push_column(L);
    *result = column_demangled(names);
    return 1;
}

void bind_ops(lua_State *L) {
    static const luaL_Reg functions[] = {{"evaluate", evaluate},
                                         {"take", take},
                                         {"as_index", as_index},
                                         {"concat", concat},
                                         {"where", where},
                                         {"where_inverted", where_inverted},
                                         {"sort", sort},
                                         {"group", group},
                                         {"join", join},
                                         {"fold", fold},
                                         {"running", running},
                                         {"neighbours", neighbours},
                                         {"pair", pair},
                                         {"lanes", lanes},
                                         {"paths", paths},
                                         {"preorder", preorder},
                                         {"demangle", demangle},
                                         {"concat_groups", concat_groups},
                                         {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
