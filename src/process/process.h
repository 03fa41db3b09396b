/* The process's own concerns: the Lua state, signals, the terminal, and files not yet finished. */
#ifndef LUTRA_PROCESS_H
#define LUTRA_PROCESS_H

#include "bind/bind.h"

/* Once for each process. */
lua_State *state_open(void);
/* Runs the command line, and gives the exit status. */
int state_run(lua_State *L, int argc, char **argv);

/* The bytecode of the private Lua modules, made by embed.lua. The list ends with a NULL name. */
typedef struct {
    const char *name;
    const unsigned char *code;
    size_t size;
} Module;
extern const Module embedded_modules[];

/* A bundled file that users may edit. The list ends with no text. */
typedef struct {
    const unsigned char *text;
    size_t text_size;
    const unsigned char *code; /* all that follows the file's path */
    size_t code_size;
} Compiled;

extern const Compiled compiled_files[];

/* A lua_Alloc, for one state on one thread. */
void *heap_resize(void *unused, void *object, size_t old_size, size_t size);

/* Each adds its functions to the table on top of the stack. */
void bind_file(lua_State *L);
void bind_settings(lua_State *L);
void bind_progress(lua_State *L);
void bind_interrupt(lua_State *L);
void bind_terminal(lua_State *L);
void bind_socket(lua_State *L);

/* Removes the temporary files of unfinished outputs. Safe in a signal handler. */
void discard_unfinished_files(void);

#endif
