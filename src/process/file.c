/* Temporary files that become outputs, and are removed if the process ends before they do. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "lutra/memory.h"
#include "process.h"

typedef struct Unfinished {
    struct Unfinished *_Atomic next;
    char path[];
} Unfinished;

/* Oldest first, which is the order in which most are finished. */
static Unfinished *_Atomic unfinished, *_Atomic *last_link = &unfinished;

void discard_unfinished_files(void) {
    for (const Unfinished *file = unfinished; file; file = file->next) {
        unlink(file->path);
    }
}

static void on_fatal_signal(int number) {
    discard_unfinished_files();
    raise(number);
}

/* A signal that the parent set to be ignored stays so. */
static void guard_against_signals(void) {
    static const int signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL) {
            action =
                (struct sigaction){.sa_handler = on_fatal_signal, .sa_flags = (int)SA_RESETHAND};
            sigaction(signals[i], &action, NULL);
        }
    }
}

static void forget(const char *path) {
    for (Unfinished *_Atomic *link = &unfinished; *link; link = &(*link)->next) {
        Unfinished *file = *link;
        if (strcmp(file->path, path) == 0) {
            *link = file->next;
            last_link = file->next ? last_link : link;
            memory_free(file);
            return;
        }
    }
}

static int close_stream(lua_State *L) {
    luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    return luaL_fileresult(L, fclose(stream->f) == 0, NULL);
}

/* That of the file to be replaced, or else what a new file would get. */
static mode_t mode_for(const char *target) {
    struct stat status;
    if (stat(target, &status) == 0) {
        return status.st_mode & 0777;
    }
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* A file with no target is scratch, which only its owner may read. */
static int create(lua_State *L) {
    Text pattern = check_text(L, 1);
    mode_t mode = lua_isnoneornil(L, 2) ? S_IRUSR | S_IWUSR : mode_for(luaL_checkstring(L, 2));
    luaL_Stream *stream = push_object(L, LUA_FILEHANDLE, sizeof *stream);
    Unfinished *file = memory_alloc(sizeof *file + pattern.length + 1, 1);
    memcpy(file->path, pattern.data, pattern.length + 1);
    guard_against_signals();
    int descriptor = mkostemp(file->path, O_CLOEXEC);
    if (descriptor < 0) {
        int results = luaL_fileresult(L, 0, NULL);
        memory_free(file);
        return results;
    }
    file->next = NULL;
    *last_link = file;
    last_link = &file->next;
    fchmod(descriptor, mode);
    stream->f = fdopen(descriptor, "wb");
    if (!stream->f) {
        return luaL_fileresult(L, 0, NULL);
    }
    stream->closef = close_stream;
    lua_pushstring(L, file->path);
    return 2;
}

/* Renames a temporary file to the target, or with none removes it. */
static int finish_file(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    const char *target = luaL_optstring(L, 2, NULL);
    bool done = (target ? rename(path, target) : unlink(path)) == 0;
    if (done || !target) {
        forget(path);
    }
    return luaL_fileresult(L, done, NULL);
}

/* A write that failed earlier counts too. The stream has forgotten its cause, so one more write to
 * the spoilt output asks for it. */
static int flush(lua_State *L) {
    FILE *file = check_file(L, 1);
    if (fflush(file) != 0) {
        return luaL_fileresult(L, 0, NULL);
    }
    if (ferror(file) && write(fileno(file), "\n", 1) >= 0) {
        errno = EIO;
    }
    return luaL_fileresult(L, !ferror(file), NULL);
}

static int real_path(lua_State *L) {
    char resolved[PATH_MAX];
    lua_pushstring(L, realpath(luaL_checkstring(L, 1), resolved));
    return 1;
}

/* LuaFileSystem's times are whole seconds. Nothing for what is not a plain file. */
static int file_state(lua_State *L) {
    struct stat status;
    if (stat(luaL_checkstring(L, 1), &status) != 0 || !S_ISREG(status.st_mode)) {
        return 0;
    }
    lua_pushfstring(L, "%I %I %I.%I", (lua_Integer)status.st_ino, (lua_Integer)status.st_size,
                    (lua_Integer)status.st_ctim.tv_sec, (lua_Integer)status.st_ctim.tv_nsec);
    return 1;
}

/* The kernel's own files claim to be regular. Their file systems have no blocks, but nor have a few
 * that do store files. */
static int is_kernel_file(lua_State *L) {
    enum { FUSE = 0x65735546, OVERLAY = 0x794c7630 }; /* which old headers lack */
    struct statfs system;
    bool has_no_blocks = statfs(luaL_checkstring(L, 1), &system) == 0 && system.f_blocks == 0;
    lua_pushboolean(L, has_no_blocks && system.f_type != TMPFS_MAGIC &&
                           system.f_type != RAMFS_MAGIC && system.f_type != V9FS_MAGIC &&
                           system.f_type != OVERLAY && system.f_type != FUSE);
    return 1;
}

void bind_file(lua_State *L) {
    static const luaL_Reg functions[] = {{"create", create},
                                         {"finish_file", finish_file},
                                         {"flush", flush},
                                         {"real_path", real_path},
                                         {"file_state", file_state},
                                         {"is_kernel_file", is_kernel_file},
                                         {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
