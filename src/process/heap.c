/* Lua's allocator. Its objects are mostly tiny and short-lived; free lists over the core's huge
 * pages serve them faster than malloc, and with fewer page faults. */
#include <stdlib.h>

#include "lutra/memory.h"
#include "lutra/sanitizer.h"
#include "process.h"

#ifdef HAS_ASAN
enum { LARGEST_POOLED = 0 }; /* so that the sanitizer sees each object */
#else
enum { LARGEST_POOLED = 512 };
#endif
enum { GRAIN = 16, SLAB = 1 << 18 };

static void *free_lists[LARGEST_POOLED / GRAIN + 1];
static char *slab;
static size_t slab_left;

static size_t grains(size_t size) {
    return (size + GRAIN - 1) / GRAIN;
}

static void *take(size_t size) {
    if (size > LARGEST_POOLED) {
        return malloc(size);
    }
    void **list = &free_lists[grains(size)];
    void *object = *list;
    if (object) {
        *list = *(void **)object;
        return object;
    }
    if (slab_left < grains(size) * GRAIN) {
        slab = memory_alloc(SLAB, 1);
        slab_left = SLAB;
    }
    slab_left -= grains(size) * GRAIN;
    return slab + slab_left;
}

static void give_back(void *object, size_t size) {
    if (size > LARGEST_POOLED) {
        free(object);
    } else {
        *(void **)object = free_lists[grains(size)];
        free_lists[grains(size)] = object;
    }
}

void *heap_resize(void *unused, void *object, size_t old_size, size_t size) {
    (void)unused;
    if (object && old_size > LARGEST_POOLED && size > LARGEST_POOLED) {
        return realloc(object, size);
    }
    void *moved = size > 0 ? take(size) : NULL;
    if (object && moved) {
        memcpy(moved, object, old_size < size ? old_size : size);
    }
    if (object && (moved || size == 0)) {
        give_back(object, old_size);
    }
    return moved;
}
