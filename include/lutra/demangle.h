/* The names of C++ and Rust functions, from the linker's spelling to the source's. */
#ifndef LUTRA_DEMANGLE_H
#define LUTRA_DEMANGLE_H

#include "lutra/column.h"

/* Gives symbols. Text that is not mangled stays as it is, and so does a name that would take too
 * much room or time. For the main thread, while no other is at work. */
Column column_demangled(const Column *names);

#endif
