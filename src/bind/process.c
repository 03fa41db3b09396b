/* Settings of the whole process, and the progress bar. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "bind.h"
#include "lutra/memory.h"
#include "lutra/parallel.h"

enum { BAR_AFTER_MS = 300, BAR_EVERY_MS = 50, BAR_WIDTH = 30 };

static struct {
    char label[40];
    int64_t next_draw; /* ms */
    bool visible;
} bar;

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The bar is wiped when each loop ends, so nothing else that is printed can run into it. */
static void draw_bar(size_t done, size_t count) {
    static const char filled[] = "##############################";
    int64_t now = now_ns() / 1000000;
    if (done == count && bar.visible) {
        fputs("\r\033[K", stderr);
        bar.visible = false;
    } else if (done > 0 && done < count && now >= bar.next_draw && bar.label[0]) {
        fprintf(stderr, "\r%s [%-*.*s] %2zu%%\033[K", bar.label, BAR_WIDTH,
                (int)(done * BAR_WIDTH / count), filled, done * 100 / count);
        bar.visible = true;
        bar.next_draw = now + BAR_EVERY_MS;
    }
}

static int progress(lua_State *L) {
    const char *label = luaL_optstring(L, 1, "");
    lua_pushstring(L, bar.label);
    snprintf(bar.label, sizeof bar.label, "%s", label);
    return 1;
}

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

static int hash(lua_State *L) {
    Text text = check_text(L, 1);
    XXH128_hash_t sum = XXH3_128bits(text.data, text.length);
    char digits[33];
    snprintf(digits, sizeof digits, "%016" PRIx64 "%016" PRIx64, sum.high64, sum.low64);
    lua_pushstring(L, digits);
    return 1;
}

static int clock_now(lua_State *L) {
    lua_pushinteger(L, now_ns());
    return 1;
}

static bool is_method_of(lua_State *L, int class) {
    int top = lua_gettop(L);
    bool is_member = top > 0 && lua_getmetatable(L, 1) && lua_rawequal(L, -1, class);
    lua_settop(L, top);
    return is_member;
}

/* Upvalues: the function; and for a method its class, and a function to call in its place when the
 * first argument is of another. */
static int call_upvalue(lua_State *L) {
    bool is_fit = lua_isnil(L, lua_upvalueindex(2)) || is_method_of(L, lua_upvalueindex(2));
    lua_pushvalue(L, lua_upvalueindex(is_fit ? 1 : 3));
    lua_insert(L, 1);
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

void bind_process(lua_State *L) {
    static const luaL_Reg functions[] = {{"progress", progress},
                                         {"jobs", jobs},
                                         {"memory", memory},
                                         {"hash", hash},
                                         {"now", clock_now},
                                         {"keep_caller", keep_caller},
                                         {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
    lua_pushliteral(L, LUTRA_VERSION);
    lua_setfield(L, -2, "version");
    if (isatty(STDERR_FILENO)) {
        bar.next_draw = now_ns() / 1000000 + BAR_AFTER_MS;
        parallel_on_progress(draw_bar);
    }
}
