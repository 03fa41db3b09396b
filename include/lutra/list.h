/* A growing array of any type. Zero-initialise to start; end with LIST_FREE. The macros evaluate
 * `list`, a pointer to it, more than once. */
#ifndef LUTRA_LIST_H
#define LUTRA_LIST_H

#include "lutra/memory.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be put in brackets */
#define LIST_OF(Item)                                                                              \
    struct {                                                                                       \
        Item *items;                                                                               \
        size_t count, capacity;                                                                    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* Gives the items, moved if need be to where there is room for `extra` more than `count`. */
static inline void *list_with_room(void *items, size_t size, size_t count, size_t extra,
                                   size_t *capacity) {
    if (items && *capacity - count >= extra) {
        return items;
    }
    *capacity = 2 * count + extra + 8;
    return memory_resize(items, *capacity, size);
}

#define LIST_RESERVE(list, extra)                                                                  \
    ((list)->items = list_with_room((list)->items, sizeof *(list)->items, (list)->count, extra,    \
                                    &(list)->capacity))

#define LIST_ADD(list, ...) (LIST_RESERVE(list, 1), (list)->items[(list)->count++] = (__VA_ARGS__))

#define LIST_FREE(list)                                                                            \
    (memory_free((list)->items), (list)->items = NULL, (list)->count = (list)->capacity = 0)

#endif
