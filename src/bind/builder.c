/* Rows from Lua, a builder for each column. */
#include "lutra/builder.h"

#include <math.h>

#include "bind.h"

#define BUILDER "lutra.Rows"

enum { MAX_COLUMNS = 250 };

typedef struct {
    Builder builder;
    bool inferred; /* the values decide the type */
} Slot;

typedef struct Rows {
    struct Rows *next, **link; /* in the list of all builders; `link` points to this one */
    size_t count;
    Slot slots[];
} Rows;

static Rows *all_rows;

void builders_mark_symbols(void) {
    for (const Rows *rows = all_rows; rows; rows = rows->next) {
        for (const Slot *slot = rows->slots; slot < rows->slots + rows->count; slot++) {
            const Builder *builder = &slot->builder;
            for (size_t i = 0; builder->type == TYPE_SYMBOL && i < builder->cells.count; i++) {
                symbol_mark(builder->cells.items[i]);
            }
        }
    }
}

static void enlist(Rows *rows) {
    rows->next = all_rows;
    rows->link = &all_rows;
    if (all_rows) {
        all_rows->link = &rows->next;
    }
    all_rows = rows;
}

static void delist(Rows *rows) {
    if (rows->link) {
        *rows->link = rows->next;
    }
    if (rows->link && rows->next) {
        rows->next->link = rows->link;
    }
    rows->link = NULL;
}

static int new_rows(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    size_t count = lua_rawlen(L, 1);
    luaL_argcheck(L, count <= MAX_COLUMNS, 1, "too many columns");
    collect_symbols(L);
    Rows *rows = push_object(L, BUILDER, sizeof(Rows) + count * sizeof(Slot));
    rows->count = count;
    enlist(rows);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        Type type = (Type)luaL_checkoption(L, -1, NULL, type_names);
        luaL_argcheck(L, type != TYPE_TEXT, 1, "text cannot be built");
        rows->slots[i] = (Slot){.builder.type = type, .inferred = type == TYPE_NULL};
        lua_pop(L, 1);
    }
    return 1;
}

static bool accepts(const Slot *slot, Type type, int64_t cell) {
    Type held = slot->builder.type;
    if (type == TYPE_FLOAT) {
        return isfinite(cell_float(cell)) &&
               (held == TYPE_NULL || held == type || (held == TYPE_INT && slot->inferred));
    }
    return type == held || type == TYPE_NULL || held == TYPE_NULL ||
           (type == TYPE_INT && (held == TYPE_UINT || held == TYPE_FLOAT));
}

static void append(Builder *builder, Type type, int64_t cell) {
    if (builder->type == TYPE_NULL) {
        builder->type = type;
    } else if (builder->type == TYPE_INT && type == TYPE_FLOAT) {
        builder_to_float(builder);
    } else if (builder->type == TYPE_FLOAT && type == TYPE_INT) {
        cell = float_cell((double)cell);
    }
    builder_add(builder, cell, type != TYPE_NULL);
}

/* Adds the whole row, or nothing: then it returns the position of the value that does not fit. */
static int add(lua_State *L) {
    Rows *rows = luaL_checkudata(L, 1, BUILDER);
    int64_t cells[MAX_COLUMNS];
    Type types[MAX_COLUMNS];
    int given = lua_gettop(L) - 1;
    int count = (int)rows->count;
    for (int i = 0; i < given || i < count; i++) {
        int kind = i < given ? lua_type(L, i + 2) : LUA_TNIL;
        if (i < count && kind <= LUA_TSTRING && kind != LUA_TLIGHTUSERDATA) {
            cells[i] = 0;
            types[i] = kind == LUA_TNIL ? TYPE_NULL : check_cell(L, i + 2, &cells[i]);
            if (accepts(&rows->slots[i], types[i], cells[i])) {
                continue;
            }
        }
        lua_pushinteger(L, i + 1);
        return 1;
    }
    for (int i = 0; i < count; i++) {
        append(&rows->slots[i].builder, types[i], cells[i]);
    }
    return 0;
}

static int column(lua_State *L) {
    Rows *rows = luaL_checkudata(L, 1, BUILDER);
    size_t position = check_size(L, 2, rows->count);
    luaL_argcheck(L, position > 0, 2, "out of range");
    Column *result = push_column(L);
    *result = builder_column(&rows->slots[position - 1].builder);
    return 1;
}

static int release(lua_State *L) {
    Rows *rows = luaL_checkudata(L, 1, BUILDER);
    for (size_t i = 0; i < rows->count; i++) {
        builder_free(&rows->slots[i].builder);
    }
    delist(rows);
    return 0;
}

void bind_builder(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"add", add}, {"column", column}, {"__gc", release}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"builder", new_rows}, {NULL, NULL}};
    define_class(L, BUILDER, methods);
    luaL_setfuncs(L, functions, 0);
}
