/* The clock, and the progress bar on standard error. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "lutra/parallel.h"
#include "process.h"

enum { BAR_AFTER_MS = 300, BAR_EVERY_MS = 50, BAR_WIDTH = 30 };

static struct {
    char label[40];
    int64_t next_draw; /* ms */
    bool visible;
} bar;

static void draw_bar(size_t done, size_t count) {
    static const char filled[] = "##############################";
    int64_t now = parallel_clock() / 1000000;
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

static int clock_now(lua_State *L) {
    lua_pushinteger(L, parallel_clock());
    return 1;
}

void bind_progress(lua_State *L) {
    static const luaL_Reg functions[] = {{"progress", progress}, {"now", clock_now}, {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
    if (isatty(STDERR_FILENO)) {
        bar.next_draw = parallel_clock() / 1000000 + BAR_AFTER_MS;
        parallel_on_progress(draw_bar);
    }
}
