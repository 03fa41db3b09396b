/* Opens the Lua state, and hands over to lua/lutra/cli/boot.lua. */
#include "lutra/sanitizer.h"
#include "process/process.h"

int main(int argc, char **argv) {
    lua_State *L = state_open();
    int status = state_run(L, argc, argv);
#ifdef HAS_ASAN
    lua_close(L); /* only a leak check gains from taking everything apart */
#endif
    return status;
}
