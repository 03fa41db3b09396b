/* The Lua state, with the C modules and the embedded Lua ones. */
#include <limits.h>
#include <lualib.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "lutra/memory.h"
#include "lutra/parallel.h"
#include "process.h"

#ifdef LUTRA_LINKED_MODULES
int luaopen_lpeg(lua_State *L);
int luaopen_cjson(lua_State *L);
int luaopen_cjson_safe(lua_State *L);
int luaopen_lfs(lua_State *L);
#endif

static void out_of_memory(const char *cause) {
    discard_unfinished_files();
    fprintf(stderr, "lutra: out of memory%s%s\n", cause ? ", and " : "", cause ? cause : "");
    _exit(1);
}

/* Safe in a signal handler. */
static void say(Text text) {
    (void)!write(STDERR_FILENO, text.data, text.length);
}

/* Reading a mapped file past its new end raises SIGBUS. */
static void input_shrank(int number, siginfo_t *fault, void *context) {
    static atomic_flag is_told = ATOMIC_FLAG_INIT;
    (void)number, (void)context;
    while (atomic_flag_test_and_set(&is_told)) {
        pause(); /* another thread is ending the process */
    }
    discard_unfinished_files();
    Text name = source_name_at(fault->si_addr);
    say(TEXT("lutra: "));
    for (const char *at = name.data; at < name.data + name.length; at++) {
        say((Text){(unsigned char)*at < ' ' ? "?" : at, 1});
    }
    say(name.length > 0 ? TEXT("") : TEXT("a temporary file"));
    say(TEXT(" was cut short or became unreadable while it was being read\n"));
    _exit(1);
}

static int load_embedded(lua_State *L) {
    const Module *module = lua_touserdata(L, lua_upvalueindex(1));
    if (luaL_loadbufferx(L, (const char *)module->code, module->size, module->name, "b")) {
        return lua_error(L);
    }
    lua_call(L, 0, 1);
    return 1;
}

static int compiled(lua_State *L) {
    Text text = check_text(L, 1);
    for (const Compiled *file = compiled_files; file->text; file++) {
        if (file->text_size == text.length && memcmp(file->text, text.data, text.length) == 0) {
            lua_pushlstring(L, (const char *)file->code, file->code_size);
            return 1;
        }
    }
    return 0;
}

/* A script may end the process with os.exit. Closing the state then lets the command line print
 * what is still to be said, and tell the status that this calls for. */
static bool is_at_work;
static int status_owed;

static int concluded(lua_State *L) {
    is_at_work = false;
    status_owed = (int)luaL_checkinteger(L, 1);
    return 0;
}

static void at_exit(int status, void *L) {
    if (is_at_work) {
        lua_close(L);
    }
    discard_unfinished_files();
    if (status == 0 && status_owed != 0) {
        fflush(NULL);
        _exit(status_owed);
    }
}

static int open_core(lua_State *L) {
    static void (*const parts[])(lua_State *) = {
        bind_source,       bind_column,   bind_builder, bind_ops,      bind_time,
        bind_rule,         bind_record,   bind_items,   bind_fields,   bind_structured,
        bind_bit_decoder,  bind_write,    bind_sql,     bind_parquet,  bind_pack,
        bind_mpi_matching, bind_helpers,  bind_file,    bind_settings, bind_progress,
        bind_interrupt,    bind_terminal, bind_archive, bind_encoder,  bind_socket};
    lua_newtable(L);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        parts[i](L);
    }
    lua_pushcfunction(L, concluded);
    lua_setfield(L, -2, "concluded");
    lua_pushcfunction(L, compiled);
    lua_setfield(L, -2, "compiled");
    return 1;
}

/* Where LPeg, lua-cjson and lfs are not linked in, the build has found the folders that hold them.
 */
static void add_module_folders(lua_State *L) {
    lua_getglobal(L, "package");
    lua_pushliteral(L, LUTRA_MODULE_PATH);
    lua_getfield(L, -2, "cpath");
    lua_concat(L, 2);
    lua_setfield(L, -2, "cpath");
    lua_pop(L, 1);
}

static void preload_modules(lua_State *L) {
    static const luaL_Reg modules[] = {
        {"lutra.core", open_core},
#ifdef LUTRA_LINKED_MODULES
        {"lpeg", luaopen_lpeg},
        {"cjson", luaopen_cjson},
        {"cjson.safe", luaopen_cjson_safe},
        {"lfs", luaopen_lfs},
#endif
        {NULL, NULL},
    };
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    luaL_setfuncs(L, modules, 0);
    for (const Module *module = embedded_modules; module->name; module++) {
        lua_pushlightuserdata(L, (void *)module);
        lua_pushcclosure(L, load_embedded, 1);
        lua_setfield(L, -2, module->name);
    }
    lua_pop(L, 1);
}

/* Pushes the binary's path, then the folder that holds `lua` and `scripts`. That is found beside
 * the binary in a build tree, and one level up in an installed one. */
static void push_home(lua_State *L) {
    static const char *const places[] = {"/share/lutra", "/../share/lutra"};
    char binary[PATH_MAX];
    char library[PATH_MAX];
    if (!realpath("/proc/self/exe", binary)) {
        luaL_error(L, "cannot find its own binary: is /proc mounted?");
    }
    lua_pushstring(L, binary);
    *strrchr(binary, '/') = '\0';
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        bool found = realpath(lua_pushfstring(L, "%s%s/lua", binary, places[i]), library);
        lua_pop(L, 1);
        if (found) {
            lua_pushlstring(L, library, (size_t)(strrchr(library, '/') - library));
            return;
        }
    }
    luaL_error(L, "cannot find its formats and commands in %s%s", binary, places[1]);
}

static int run(lua_State *L) {
    int argc = (int)lua_tointeger(L, 1);
    char **argv = lua_touserdata(L, 2);
    /* LUA_PATH and LUA_CPATH would hide the libraries that lutra was built with. */
    lua_pushboolean(L, true);
    lua_setfield(L, LUA_REGISTRYINDEX, "LUA_NOENV");
    luaL_openlibs(L);
    add_module_folders(L);
    preload_modules(L);
    lua_settop(L, 0);
    lua_getglobal(L, "require");
    lua_pushliteral(L, "lutra.cli.boot");
    lua_call(L, 1, 1);
    push_home(L);
    luaL_checkstack(L, argc, "too many arguments");
    for (int i = 1; i < argc; i++) {
        lua_pushstring(L, argv[i]);
    }
    lua_call(L, lua_gettop(L) - 1, 1);
    return 1;
}

lua_State *state_open(void) {
    signal(SIGXFSZ, SIG_IGN); /* a write past `ulimit -f` then fails like any other */
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = input_shrank, .sa_flags = SA_SIGINFO},
              NULL);
#ifdef M_TRIM_THRESHOLD
    /* Memory that malloc gives back is costly to get again, and what it manages is little. */
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
    mallopt(M_TOP_PAD, 1 << 20);
#endif
    parallel_start();
    memory_on_exhausted(out_of_memory);
    lua_State *L = lua_newstate(heap_resize, NULL);
    if (!L) {
        out_of_memory(NULL);
    }
    on_exit(at_exit, L);
    lua_gc(L, LUA_GCSTEP, -4096); /* collects nothing in the first 4 MiB */
    return L;
}

int state_run(lua_State *L, int argc, char **argv) {
    lua_pushcfunction(L, run);
    lua_pushinteger(L, argc);
    lua_pushlightuserdata(L, argv);
    int status = 1;
    is_at_work = true;
    if (lua_pcall(L, 2, 1, 0) == LUA_OK) {
        status = (int)lua_tointeger(L, -1);
    } else {
        fprintf(stderr, "lutra: %s\n", luaL_tolstring(L, -1, NULL));
    }
    is_at_work = false;
    lua_settop(L, 0);
    return status;
}
