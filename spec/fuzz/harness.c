/* The entry for libFuzzer. It runs spec/fuzz/targets.lua inside lutra, which leaves the function
 * FUZZ, and then gives that each input. Any error that escapes is a finding. */
#include <stdlib.h>

#include "process/process.h"

static lua_State *state;

/* Formats and grammars are Lua, which the compiler cannot instrument. Each step from one of their
 * lines to the next is counted here instead, where libFuzzer looks for more coverage. */
__attribute__((section("__libfuzzer_extra_counters"))) static uint8_t steps[1 << 16];
static unsigned previous_line;

__attribute__((no_sanitize("address", "undefined", "coverage"))) static void
count_line(lua_State *L, lua_Debug *frame) {
    (void)L;
    steps[(previous_line * 251 + (unsigned)frame->currentline) % sizeof steps] = 1;
    previous_line = (unsigned)frame->currentline;
}

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    char *arguments[] = {"lutra", "--jobs=1", "spec/fuzz/targets.lua"};
    state = state_open();
    if (state_run(state, 3, arguments) != 0) {
        exit(1);
    }
    lua_sethook(state, count_line, LUA_MASKLINE, 0);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    lua_getglobal(state, "FUZZ");
    lua_pushlstring(state, (const char *)data, size);
    if (lua_pcall(state, 1, 0, 0) != LUA_OK) {
        fprintf(stderr, "finding: %s\n", luaL_tolstring(state, -1, NULL));
        abort();
    }
    return 0;
}
