/* Free ranges of address space, from which blocks are carved. The caller does the locking. */
#ifndef LUTRA_ARENA_H
#define LUTRA_ARENA_H

#include <stdbool.h>
#include <stddef.h>

#define HUGE_PAGE ((size_t)2 << 20)

typedef struct {
    char *start;
    size_t size;
} Hole;

/* Zero-initialise to start. */
typedef struct {
    Hole *holes; /* by address; no two touch */
    size_t count, capacity;
} Arena;

/* False if there is no memory to note it in. */
bool arena_add(Arena *arena, Hole hole);
/* NULL if no hole is large enough. */
char *arena_carve(Arena *arena, size_t size);
/* Takes out whole huge pages, at least `least` bytes in a row; or gives a hole of size 0. */
Hole arena_spare_pages(Arena *arena, size_t least);

static inline size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

#endif
