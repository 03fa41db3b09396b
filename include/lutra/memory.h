/* All of the core's memory. Large blocks come from one arena of huge pages, which is several
 * times cheaper to fill than fresh pages from malloc. Past a budget they come from a temporary
 * file. Safe on any thread.
 *
 * Allocation never returns NULL: when memory runs out, the host's handler ends the process. */
#ifndef LUTRA_MEMORY_H
#define LUTRA_MEMORY_H

#include <stddef.h>

/* Room for `count` items of `size` bytes, aligned to 16. */
void *memory_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
/* Keeps the contents. `memory` may be NULL. */
void *memory_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
void memory_free(void *memory);

/* Bytes handed out and not yet freed. */
size_t memory_in_use(void);

/* Bytes handed out so far, freed or not. */
size_t memory_handed_out(void);

/* What the machine, the control group and RLIMIT_DATA allow the process. */
size_t memory_allowed(void);
/* Sets how much private memory large blocks may take, unless `bytes` is 0, and returns it. It
 * starts as half of what is allowed. */
size_t memory_budget(size_t bytes);

/* The handler must not return. It may be called on any thread, with what is wrong with the
 * temporary file, or NULL. */
void memory_on_exhausted(void (*handler)(const char *cause));

#endif
