#include <math.h>

#include "bind.h"

#define COLUMN "lutra.Column"
#define HELD "lutra.HeldColumns"

typedef struct {
    size_t count;
    Column columns[];
} Held;

const char *const type_names[] = {"null", "bool", "int", "uint", "float", "symbol", "text", NULL};
static const char *const unit_names[] = {"",      "instant", "duration", "ticks",
                                         "bytes", "percent", NULL};

Column *push_column(lua_State *L) {
    return push_object(L, COLUMN, sizeof(Column));
}

/* Columns are checked so often that looking their class up by name shows in a short command. */
static const void *column_class;

Column *check_column(lua_State *L, int index) {
    if (lua_type(L, index) == LUA_TUSERDATA && lua_getmetatable(L, index)) {
        bool is_column = lua_topointer(L, -1) == column_class;
        lua_pop(L, 1);
        if (is_column) {
            return lua_touserdata(L, index);
        }
    }
    return luaL_checkudata(L, index, COLUMN);
}

Column *push_column_list(lua_State *L, size_t count) {
    Column *columns = push_scratch(L, count, sizeof(Column));
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        push_column(L);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return columns;
}

void hand_over_columns(lua_State *L, const Column *columns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        *check_column(L, -1) = columns[i];
        lua_pop(L, 1);
    }
    check_interrupt(L);
}

static Column *check_rows(lua_State *L, int index, size_t rows) {
    Column *column = check_column(L, index);
    if (rows != ANY_ROWS && column->count != rows) {
        luaL_error(L, "columns differ in length");
    }
    return column;
}

Column *field_column(lua_State *L, int index, const char *key, size_t rows) {
    Column *column = lua_getfield(L, index, key) == LUA_TNIL ? NULL : check_rows(L, -1, rows);
    if (column) {
        column_compact(column);
    }
    lua_pop(L, 1);
    return column;
}

static Held *push_held(lua_State *L, size_t count) {
    Held *held = push_scratch(L, 1, sizeof(Held) + count * sizeof(Column));
    luaL_setmetatable(L, HELD);
    held->count = count;
    return held;
}

static int release_held(lua_State *L) {
    Held *held = luaL_checkudata(L, 1, HELD);
    for (size_t i = 0; i < held->count; i++) {
        column_release(&held->columns[i]);
    }
    return 0;
}

static Held *hold_list(lua_State *L, int index, size_t rows) {
    luaL_checktype(L, index, LUA_TTABLE);
    Held *held = push_held(L, lua_rawlen(L, index));
    for (size_t i = 0; i < held->count; i++) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        held->columns[i] = column_share(check_rows(L, -1, rows));
        lua_pop(L, 1);
    }
    return held;
}

Column *push_held_columns(lua_State *L, size_t count) {
    Held *held = push_held(L, count);
    lua_toclose(L, -1);
    return held->columns;
}

Column *check_columns(lua_State *L, int index, size_t rows, size_t *count) {
    Held *held = hold_list(L, index, rows);
    lua_toclose(L, -1);
    *count = held->count;
    return held->columns;
}

Type check_cell(lua_State *L, int index, int64_t *cell) {
    *cell = 0;
    switch (lua_type(L, index)) {
    case LUA_TNONE:
    case LUA_TNIL:
        return TYPE_NULL;
    case LUA_TBOOLEAN:
        *cell = lua_toboolean(L, index);
        return TYPE_BOOL;
    case LUA_TSTRING:
        *cell = symbol_intern(check_text(L, index));
        return TYPE_SYMBOL;
    case LUA_TNUMBER:
        if (lua_isinteger(L, index)) {
            *cell = lua_tointeger(L, index);
            return TYPE_INT;
        }
        *cell = isnan(lua_tonumber(L, index)) ? 0 : float_cell(lua_tonumber(L, index));
        return isnan(lua_tonumber(L, index)) ? TYPE_NULL : TYPE_FLOAT;
    default:
        return (Type)luaL_error(L, "a column cannot hold a %s", luaL_typename(L, index));
    }
}

static inline void push_cell(lua_State *L, const Column *column, size_t row) {
    int64_t cell;
    if (!column_get(column, row, &cell)) {
        lua_pushnil(L);
    } else if (is_textual(column->type)) {
        push_text(L, cell_text(column->type, column->source, cell));
    } else if (column->type == TYPE_FLOAT) {
        lua_pushnumber(L, cell_float(cell));
    } else if (column->type == TYPE_BOOL) {
        lua_pushboolean(L, (int)cell);
    } else {
        lua_pushinteger(L, cell);
    }
}

static int get(lua_State *L) {
    const Column *column = check_column(L, 1);
    size_t row = check_size(L, 2, column->count);
    luaL_argcheck(L, row > 0, 2, "out of range");
    push_cell(L, column, row - 1);
    return 1;
}

static int type_of(lua_State *L) {
    lua_pushstring(L, type_names[check_column(L, 1)->type]);
    return 1;
}

static int unit_of(lua_State *L) {
    Unit unit = check_column(L, 1)->unit;
    lua_pushstring(L, unit == UNIT_NONE ? NULL : unit_names[unit]);
    return 1;
}

static int with_unit(lua_State *L) {
    const Column *column = check_column(L, 1);
    Unit unit = (Unit)luaL_checkoption(L, 2, "", unit_names);
    Column *result = push_column(L);
    *result = column_share(column);
    result->unit = unit;
    return 1;
}

static bool text_is_ascii(Text text) {
    unsigned bits = 0;
    for (size_t i = 0; i < text.length; i++) {
        bits |= (unsigned char)text.data[i];
    }
    return bits <= 0x7f;
}

static int is_ascii(lua_State *L) {
    const Column *column = check_column(L, 1);
    enum { REMEMBERED = 1024 };
    int64_t seen[REMEMBERED]; /* most symbols come again and again */
    memset(seen, 0xff, sizeof seen);
    bool is_plain = true;
    for (size_t row = 0; is_plain && is_textual(column->type) && row < column->count; row++) {
        int64_t cell;
        if (column_get(column, row, &cell) && seen[(uint64_t)cell % REMEMBERED] != cell) {
            seen[(uint64_t)cell % REMEMBERED] = cell;
            is_plain = text_is_ascii(cell_text(column->type, column->source, cell));
        }
    }
    lua_pushboolean(L, is_plain);
    return 1;
}

static int locate(lua_State *L) {
    static const char *const places[] = {"file", "line", "offset", "position", NULL};
    const Column *column = check_column(L, 1);
    luaL_argcheck(L, column->type == TYPE_TEXT, 1, "text expected");
    Place place = (Place)luaL_checkoption(L, 2, NULL, places);
    Column *result = push_column(L);
    *result = column_locate(column, place);
    return 1;
}

static int length(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)check_column(L, 1)->count);
    return 1;
}

static int release(lua_State *L) {
    column_release(check_column(L, 1));
    return 0;
}

static int constant(lua_State *L) {
    collect_symbols(L);
    size_t rows = check_size(L, 2, MAX_ROWS);
    Column *column = push_column(L);
    int64_t cell;
    Type type = check_cell(L, 1, &cell);
    *column = column_constant(type, cell, rows);
    return 1;
}

/* Upvalues: the held columns, and the number of rows. */
static int next_row(lua_State *L) {
    const Held *held = lua_touserdata(L, lua_upvalueindex(1));
    lua_Integer row = lua_tointeger(L, 2);
    if (row < 0 || row >= lua_tointeger(L, lua_upvalueindex(2))) {
        return 0;
    }
    luaL_checkstack(L, (int)held->count + 1, NULL);
    lua_pushinteger(L, row + 1);
    for (const Column *column = held->columns; column < held->columns + held->count; column++) {
        /* A finaliser can bring back an iterator whose columns have been released. */
        if ((size_t)row >= column->count) {
            return luaL_error(L, "the table of this loop has been collected");
        }
        push_cell(L, column, (size_t)row);
    }
    return (int)held->count + 1;
}

static int rows(lua_State *L) {
    hold_list(L, 1, check_size(L, 2, MAX_ROWS));
    lua_pushvalue(L, 2);
    lua_pushcclosure(L, next_row, 2);
    return 1;
}

void bind_column(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"get", get},       {"type", type_of},      {"unit", unit_of}, {"with_unit", with_unit},
        {"locate", locate}, {"is_ascii", is_ascii}, {"__len", length}, {"__gc", release},
        {NULL, NULL}};
    static const luaL_Reg functions[] = {{"constant", constant}, {"rows", rows}, {NULL, NULL}};
    static const luaL_Reg held_methods[] = {
        {"__close", release_held}, {"__gc", release_held}, {NULL, NULL}};
    define_class(L, COLUMN, methods);
    luaL_getmetatable(L, COLUMN);
    column_class = lua_topointer(L, -1);
    lua_pop(L, 1);
    define_class(L, HELD, held_methods);
    luaL_setfuncs(L, functions, 0);
}
