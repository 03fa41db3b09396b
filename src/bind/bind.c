#include "bind.h"

#include "lutra/memory.h"
#include "lutra/parallel.h"

bool interrupt_was_raised;

void check_interrupt(lua_State *L) {
    if (parallel_cancelled()) {
        interrupt_was_raised = true;
        lua_getfield(L, LUA_REGISTRYINDEX, INTERRUPT_KEY);
        lua_error(L);
    }
}

void define_class(lua_State *L, const char *name, const luaL_Reg *methods) {
    luaL_newmetatable(L, name);
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
}

static size_t heap_size(lua_State *L) {
    return 1024 * (size_t)lua_gc(L, LUA_GCCOUNT);
}

/* The collector cannot see the core's memory, so it is run when that has grown by enough to pay for
 * a pass over the Lua heap. */
static void collect_for_core(lua_State *L) {
    enum { SLACK = 6 << 20 };
    static size_t kept;
    size_t in_use = memory_in_use();
    kept = in_use < kept ? in_use : kept;
    if (in_use > kept + kept / 32 + SLACK + heap_size(L)) {
        lua_gc(L, LUA_GCCOLLECT);
        kept = memory_in_use();
    }
}

/* Once tables have outgrown their input, little of it is read again, so its memory is given back.
 * Mapping it again takes time, so that is done only while the tables' peak rises. */
static void spare_inputs(void) {
    enum { STEP = 8 << 20 };
    static size_t highest;
    if (memory_in_use() > highest + STEP) {
        highest = memory_in_use();
        sources_set_aside(2 * STEP, highest);
    }
}

/* Lua paces itself as if objects that await their finalisers were alive. Where most garbage has
 * one, each cycle would therefore wait longer than the last. It takes two passes to free them. */
static void collect_finalised(lua_State *L) {
    enum { SLACK = 16 << 20, GROWTH = 3 };
    static size_t alive;
    size_t size = heap_size(L);
    alive = size < alive ? size : alive;
    if (size > GROWTH * alive + SLACK) {
        lua_gc(L, LUA_GCCOLLECT);
        lua_gc(L, LUA_GCCOLLECT);
        alive = heap_size(L);
    }
}

/* A pass over a large heap misses the cache at each object, so from then on most passes visit only
 * the young ones. A job of hundreds of ranks has such a heap. */
static void collect_young_if_large(lua_State *L) {
    enum { LARGE = 8 << 20, YOUNG_PERCENT = 5 };
    static bool is_generational;
    if (!is_generational && heap_size(L) > LARGE && lua_gc(L, LUA_GCISRUNNING) == 1) {
        is_generational = true;
        lua_gc(L, LUA_GCGEN, YOUNG_PERCENT, 0);
    }
}

static int symbol_pins;

void pin_symbols(void) {
    symbol_pins++;
}

void unpin_symbols(void) {
    symbol_pins--;
}

void collect_symbols(lua_State *L) {
    enum { SLACK = 16 << 20 };
    static size_t kept;
    /* The collector is not running inside a finaliser, which may have interrupted another binding.
     */
    if (!symbol_pins && symbol_bytes() > 2 * kept + SLACK && lua_gc(L, LUA_GCISRUNNING) == 1) {
        lua_gc(L, LUA_GCCOLLECT);
        columns_mark_symbols();
        builders_mark_symbols();
        symbol_sweep();
        kept = symbol_bytes();
    }
}

void *push_scratch(lua_State *L, size_t count, size_t size) {
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    return memset(lua_newuserdatauv(L, count * size, 0), 0, count * size);
}

void *push_object(lua_State *L, const char *class, size_t size) {
    collect_for_core(L);
    collect_finalised(L);
    collect_young_if_large(L);
    spare_inputs();
    void *object = push_scratch(L, 1, size);
    luaL_setmetatable(L, class);
    return object;
}

int push_failure(lua_State *L, const Error *error) {
    check_interrupt(L);
    luaL_pushfail(L);
    lua_pushstring(L, error->message);
    return 2;
}

void push_text(lua_State *L, Text text) {
    lua_pushlstring(L, text.data, text.length);
}

Text check_text(lua_State *L, int index) {
    Text text;
    text.data = luaL_checklstring(L, index, &text.length);
    return text;
}

size_t check_size(lua_State *L, int index, size_t most) {
    lua_Integer size = luaL_checkinteger(L, index);
    luaL_argcheck(L, size >= 0 && (size_t)size <= most, index, "out of range");
    return (size_t)size;
}

Text field_text(lua_State *L, int index, const char *key) {
    Text text = TEXT("");
    if (lua_getfield(L, index, key) != LUA_TNIL) {
        luaL_checktype(L, -1, LUA_TSTRING);
        text = check_text(L, -1);
    }
    lua_pop(L, 1);
    return text;
}

lua_Integer field_integer(lua_State *L, int index, const char *key, lua_Integer least,
                          lua_Integer most) {
    lua_getfield(L, index, key);
    lua_Integer value = luaL_optinteger(L, -1, 0);
    if (value < least || value > most) {
        luaL_error(L, "'%s' must be from %I to %I", key, least, most);
    }
    lua_pop(L, 1);
    return value;
}

bool field_boolean(lua_State *L, int index, const char *key) {
    lua_getfield(L, index, key);
    bool value = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return value;
}

int field_option(lua_State *L, int index, const char *key, const char *const *options) {
    lua_getfield(L, index, key);
    int option = luaL_checkoption(L, -1, options[0], options);
    lua_pop(L, 1);
    return option;
}

size_t count_entries(lua_State *L, int index) {
    size_t count = 0;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        count++;
    }
    return count;
}

FILE *check_file(lua_State *L, int index) {
    luaL_Stream *stream = luaL_checkudata(L, index, LUA_FILEHANDLE);
    luaL_argcheck(L, stream->closef, index, "closed file");
    return stream->f;
}
