/* Settings of the whole process. */
#include "lutra/memory.h"
#include "lutra/notice.h"
#include "lutra/parallel.h"
#include "process.h"

static int jobs(lua_State *L) {
    if (!lua_isnoneornil(L, 1)) {
        parallel_set_jobs((int)check_size(L, 1, MAX_JOBS));
    }
    lua_pushinteger(L, parallel_jobs());
    return 1;
}

static int memory(lua_State *L) {
    size_t bytes = lua_isnoneornil(L, 1) ? 0 : check_size(L, 1, LUA_MAXINTEGER);
    lua_pushinteger(L, (lua_Integer)memory_budget(bytes));
    return 1;
}

/* The clock, the time in loops that all cores can share, and the bytes handed out. */
static int spent(lua_State *L) {
    lua_pushinteger(L, parallel_clock());
    lua_pushinteger(L, parallel_time_in_loops());
    lua_pushinteger(L, (lua_Integer)memory_handed_out());
    return 3;
}

/* For each notice, whether it has been posted since the last call. */
static int notices(lua_State *L) {
    unsigned posted = notices_take();
    for (unsigned notice = 0; notice < NOTICE_COUNT; notice++) {
        lua_pushboolean(L, (int)(posted >> notice & 1));
    }
    return NOTICE_COUNT;
}

void bind_settings(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"jobs", jobs}, {"memory", memory}, {"spent", spent}, {"notices", notices}, {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
    lua_pushliteral(L, LUTRA_VERSION);
    lua_setfield(L, -2, "version");
}
