/* What another program prints, as sources. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spool.h"

/* An errno, or 0 once the program has ended. */
static int run(char *const *arguments, const int *spools, int *status) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, spools[0], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, spools[1], STDERR_FILENO);
    pid_t child;
    int failure = posix_spawnp(&child, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    while (!failure && waitpid(child, status, 0) < 0) {
        failure = errno == EINTR ? 0 : errno;
    }
    *status = WIFSIGNALED(*status) ? 128 + WTERMSIG(*status) : WEXITSTATUS(*status);
    return failure;
}

bool source_of_program(char *const *arguments, Symbol name, Source **out, Source **err, int *status,
                       Error *error) {
    int spools[2] = {temporary_open(error), temporary_open(error)};
    Source **results[2] = {out, err};
    bool ok = spools[0] >= 0 && spools[1] >= 0;
    *status = 0;
    int failure = ok ? run(arguments, spools, status) : 0;
    ok = ok && (!failure || error_set(error, "%s", strerror(failure)));
    for (int i = 0; i < 2; i++) {
        Origin origin = {.file = name, .first_line = 1};
        ok = ok && (*results[i] = source_map(spools[i], (size_t)lseek(spools[i], 0, SEEK_END),
                                             origin, error));
        close(spools[i]);
    }
    return ok;
}
