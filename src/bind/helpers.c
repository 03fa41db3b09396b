/* What the library needs of Lua's own values, and Lua cannot do or does slowly. */
#include <inttypes.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "bind.h"

/* Lua cannot say how large a table will be, and growing them took a sixth of a small command. */
static int new_table(lua_State *L) {
    lua_createtable(L, (int)check_size(L, 1, INT32_MAX), (int)check_size(L, 2, INT32_MAX));
    return 1;
}

static int copy_table(lua_State *L) {
    enum { SPARE = 3 };
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_createtable(L, 0, (int)count_entries(L, 1) + SPARE);
    for (lua_pushnil(L); lua_next(L, 1); lua_rawset(L, -4)) {
        lua_pushvalue(L, -2);
        lua_insert(L, -2);
    }
    return 1;
}

static int hash(lua_State *L) {
    Text text = check_text(L, 1);
    XXH128_hash_t sum = XXH3_128bits(text.data, text.length);
    char digits[33];
    snprintf(digits, sizeof digits, "%016" PRIx64 "%016" PRIx64, sum.high64, sum.low64);
    lua_pushstring(L, digits);
    return 1;
}

/* A class may name another as its `__base`. */
static bool is_method_of(lua_State *L, int class) {
    int top = lua_gettop(L);
    bool is_member = top > 0 && lua_getmetatable(L, 1) &&
                     (lua_rawequal(L, -1, class) ||
                      (luaL_getmetafield(L, 1, "__base") && lua_rawequal(L, -1, class)));
    lua_settop(L, top);
    return is_member;
}

static int observer = LUA_NOREF;

/* From now on the argument is called in each public function's place, with that and its arguments.
 */
static int observe_calls(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_settop(L, 1);
    observer = luaL_ref(L, LUA_REGISTRYINDEX);
    return 0;
}

/* Upvalues: the function; and for a method its class, and a function to call in its place when the
 * first argument is of another. */
static int call_upvalue(lua_State *L) {
    bool is_fit = lua_isnil(L, lua_upvalueindex(2)) || is_method_of(L, lua_upvalueindex(2));
    lua_pushvalue(L, lua_upvalueindex(is_fit ? 1 : 3));
    lua_insert(L, 1);
    if (observer != LUA_NOREF) {
        lua_rawgeti(L, LUA_REGISTRYINDEX, observer);
        lua_insert(L, 1);
    }
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
}

/* A tail call to a Lua function erases the caller's frame; one to a C function does not. */
static int keep_caller(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_settop(L, 3);
    lua_pushcclosure(L, call_upvalue, 3);
    return 1;
}

void bind_helpers(lua_State *L) {
    static const luaL_Reg functions[] = {{"table", new_table},
                                         {"copy", copy_table},
                                         {"hash", hash},
                                         {"observe_calls", observe_calls},
                                         {"keep_caller", keep_caller},
                                         {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
