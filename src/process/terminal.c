/* The terminal's size, and line editing by libedit. */
#include <editline/readline.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "process.h"

#define COMPLETER "lutra.completer"

enum { HISTORY_LINES = 1000, USUAL_COLUMNS = 80, USUAL_LINES = 24 };

static lua_State *editing; /* libedit's callbacks take no context */

static int terminal_size(lua_State *L) {
    struct winsize size;
    if (ioctl(fileno(check_file(L, 1)), TIOCGWINSZ, &size) != 0) {
        return 0;
    }
    lua_pushinteger(L, size.ws_col ? size.ws_col : USUAL_COLUMNS);
    lua_pushinteger(L, size.ws_row ? size.ws_row : USUAL_LINES);
    return 2;
}

/* From the list on top of the stack. */
static char *next_candidate(const char *word, int is_later) {
    static lua_Integer index;
    (void)word;
    index = is_later ? index + 1 : 1;
    char *candidate =
        lua_rawgeti(editing, -1, index) == LUA_TSTRING ? strdup(lua_tostring(editing, -1)) : NULL;
    lua_pop(editing, 1);
    return candidate;
}

/* An error must not pass through libedit, so it only means that nothing is offered. */
static char **complete(const char *word, int start, int end) {
    (void)start;
    rl_attempted_completion_over = 1;
    rl_completion_append_character = '\0';
    lua_getfield(editing, LUA_REGISTRYINDEX, COMPLETER);
    lua_pushlstring(editing, rl_line_buffer, strnlen(rl_line_buffer, (size_t)end));
    bool listed = lua_pcall(editing, 1, 1, 0) == LUA_OK && lua_istable(editing, -1);
    char **matches = listed ? rl_completion_matches(word, next_candidate) : NULL;
    lua_pop(editing, 1);
    return matches;
}

static int start_editing(lua_State *L) {
    static char breaks[] = " \t\n!\"#$%&'()*+,-./:;<=>?@[\\]^`{|}~";
    luaL_checktype(L, 1, LUA_TFUNCTION);
    const char *history = luaL_optstring(L, 2, NULL);
    lua_pushvalue(L, 1);
    lua_setfield(L, LUA_REGISTRYINDEX, COMPLETER);
    /* In the C locale libedit drops whatever is not ASCII, and lutra's own text is UTF-8. */
    setlocale(LC_CTYPE, "C.UTF-8");
    rl_readline_name = "lutra";
    rl_basic_word_break_characters = rl_completer_word_break_characters = breaks;
    rl_attempted_completion_function = complete;
    using_history();
    stifle_history(HISTORY_LINES);
    if (history) {
        read_history(history);
    }
    return 0;
}

/* Nothing at the end of the input, or after Ctrl-C. */
static int read_line(lua_State *L) {
    static char *line; /* kept until the next call, so that an error while pushing leaks nothing */
    const char *prompt = luaL_checkstring(L, 1);
    editing = L;
    free(line);
    line = readline(prompt);
    lua_pushstring(L, line);
    return 1;
}

static int remember_line(lua_State *L) {
    add_history(luaL_checkstring(L, 1));
    if (!lua_isnoneornil(L, 2)) {
        write_history(luaL_checkstring(L, 2));
    }
    return 0;
}

void bind_terminal(lua_State *L) {
    static const luaL_Reg functions[] = {{"terminal_size", terminal_size},
                                         {"start_editing", start_editing},
                                         {"read_line", read_line},
                                         {"remember_line", remember_line},
                                         {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
