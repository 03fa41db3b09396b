/* The entry for libFuzzer. It runs spec/fuzz/targets.lua inside lutra, which leaves the function
 * FUZZ, and then gives that each input. Any error that escapes is a finding. */
#include <stdlib.h>

#include "bind/bind.h"

static lua_State *state;

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    char *arguments[] = {"lutra", "--jobs=1", "spec/fuzz/targets.lua"};
    state = state_open();
    if (state_run(state, 3, arguments) != 0) {
        exit(1);
    }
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
