/* Opens the Lua state, and hands over to lua/lutra/cli/boot.lua. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "lutra/sanitizer.h"
#include "process/process.h"

/* A parent may leave a standard stream closed, whose number one of our files would then get; or
 * leave SIGCHLD ignored, so that no child could be waited for. A closed stream stays unusable. */
static void undo_odd_inheritance(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0) {
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
        }
    }
    signal(SIGCHLD, SIG_DFL);
}

int main(int argc, char **argv) {
    undo_odd_inheritance();
    lua_State *L = state_open();
    int status = state_run(L, argc, argv);
#ifdef HAS_ASAN
    lua_close(L); /* only a leak check gains from taking everything apart */
#endif
    return status;
}
