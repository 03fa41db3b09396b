/* Ctrl-C as a Lua error, for the REPL. Anywhere else it ends the process. */
#include <signal.h>

#include "lutra/parallel.h"
#include "process.h"

static lua_State *main_state;

/* It stays set, so that no `pcall` in a loop can swallow the interrupt. After the first time it
 * spares the embedded modules, which are then cleaning up. */
static void hook(lua_State *L, lua_Debug *frame) {
    lua_getinfo(L, "S", frame);
    if (!interrupt_was_raised || strncmp(frame->source, "=[", 2) != 0) {
        check_interrupt(L);
    }
}

/* Lua allows setting a hook in a signal handler. */
static void on_interrupt(int number) {
    if (parallel_cancelled()) {
        discard_unfinished_files();
        signal(number, SIG_DFL);
        raise(number);
    }
    parallel_cancel(true);
    lua_sethook(main_state, hook, LUA_MASKCOUNT, 1);
}

/* From now on Ctrl-C raises the argument, and a second one before the next call ends the process.
 * With nil it only cancels what the core is doing. Returns whether there was one since the last
 * call. */
static int catch_interrupts(lua_State *L) {
    lua_settop(L, 1);
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    main_state = lua_tothread(L, -1);
    lua_sethook(main_state, NULL, 0, 0);
    lua_pushboolean(L, parallel_cancelled());
    parallel_cancel(false);
    interrupt_was_raised = lua_isnil(L, 1);
    if (!interrupt_was_raised) {
        lua_pushvalue(L, 1);
        lua_setfield(L, LUA_REGISTRYINDEX, INTERRUPT_KEY);
    }
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
    return 1;
}

/* A signal's hook does not reach a coroutine, which therefore needs a standing one. */
static int watch_coroutine(lua_State *L) {
    enum { INSTRUCTIONS = 1009 };
    luaL_checktype(L, 1, LUA_TTHREAD);
    lua_sethook(lua_tothread(L, 1), hook, LUA_MASKCOUNT, INSTRUCTIONS);
    return 0;
}

void bind_interrupt(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"catch_interrupts", catch_interrupts}, {"watch_coroutine", watch_coroutine}, {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
