#include "arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static void remove_hole(Arena *arena, size_t at) {
    arena->count--;
    memmove(&arena->holes[at], &arena->holes[at + 1], (arena->count - at) * sizeof(Hole));
}

static void join_with_next(Arena *arena, size_t at) {
    Hole *hole = &arena->holes[at];
    if (at + 1 < arena->count && hole->start + hole->size == hole[1].start) {
        hole->size += hole[1].size;
        remove_hole(arena, at + 1);
    }
}

bool arena_add(Arena *arena, Hole hole) {
    if (hole.size == 0) {
        return true;
    }
    if (arena->count == arena->capacity) {
        Hole *holes = realloc(arena->holes, (2 * arena->count + 16) * sizeof(Hole));
        if (!holes) {
            return false;
        }
        *arena = (Arena){holes, arena->count, 2 * arena->count + 16};
    }
    size_t at = arena->count++;
    for (; at > 0 && (uintptr_t)arena->holes[at - 1].start > (uintptr_t)hole.start; at--) {
        arena->holes[at] = arena->holes[at - 1];
    }
    arena->holes[at] = hole;
    join_with_next(arena, at);
    if (at > 0) {
        join_with_next(arena, at - 1);
    }
    return true;
}

/* The tightest fit reuses touched memory before it reaches for a region's untouched tail. */
char *arena_carve(Arena *arena, size_t size) {
    Hole *best = NULL;
    for (size_t i = 0; i < arena->count; i++) {
        Hole *hole = &arena->holes[i];
        if (hole->size >= size && (!best || hole->size < best->size)) {
            best = hole;
        }
    }
    if (!best) {
        return NULL;
    }
    char *block = best->start;
    *best = (Hole){block + size, best->size - size};
    if (best->size == 0) {
        remove_hole(arena, (size_t)(best - arena->holes));
    }
    return block;
}

Hole arena_spare_pages(Arena *arena, size_t least) {
    for (size_t at = 0; at < arena->count; at++) {
        Hole hole = arena->holes[at];
        size_t lead = round_up((uintptr_t)hole.start, HUGE_PAGE) - (uintptr_t)hole.start;
        size_t size = hole.size > lead ? (hole.size - lead) / HUGE_PAGE * HUGE_PAGE : 0;
        if (size >= least) {
            remove_hole(arena, at);
            arena_add(arena, (Hole){hole.start, lead});
            arena_add(arena, (Hole){hole.start + lead + size, hole.size - lead - size});
            return (Hole){hole.start + lead, size};
        }
    }
    return (Hole){0};
}
