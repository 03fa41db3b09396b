/* Small pieces come from malloc, middling ones are carved from shared regions, and the largest get
 * a mapping of their own, which goes back to the system when they are freed. */
#include "lutra/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#define MAY_HOLD_POINTERS(start, size) __lsan_register_root_region(start, size)
#else
#define MAY_HOLD_POINTERS(start, size) ((void)0)
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define PAGE (4 * KIB)
/* Columns that are filled side by side must not start at the same place in a page, or they fight
 * over the same few lines of the cache. */
#define SKEW ((size_t)320)
#define HUGE_PAGE (2 * MIB)
#define REGION (64 * MIB)
#define CARVED_FROM (64 * KIB)
#define MAPPED_FROM (16 * MIB)

/* Stands before each piece. */
typedef struct {
    _Alignas(16) size_t size; /* with this header */
} Header;

/* A free stretch of the regions. */
typedef struct {
    char *start;
    size_t size;
} Hole;

static struct {
    pthread_mutex_t lock;
    Hole *holes; /* by address; no two touch */
    size_t count, capacity;
} arena = {.lock = PTHREAD_MUTEX_INITIALIZER};

static atomic_size_t in_use;
static void (*on_exhausted)(void);

void memory_on_exhausted(void (*handler)(void)) {
    on_exhausted = handler;
}

_Noreturn static void exhausted(void) {
    if (on_exhausted) {
        on_exhausted();
    }
    abort();
}

static size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

/* `size` is a multiple of HUGE_PAGE, and so is the address. */
static char *map_huge(size_t size) {
    char *area =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED) {
        exhausted();
    }
    size_t lead = round_up((uintptr_t)area, HUGE_PAGE) - (uintptr_t)area;
    if (lead > 0) {
        munmap(area, lead);
    }
    munmap(area + lead + size, HUGE_PAGE - lead);
    madvise(area + lead, size, MADV_HUGEPAGE);
    return area + lead;
}

static void *map_own(size_t size) {
    static atomic_size_t made;
    return map_huge(round_up(size + PAGE, HUGE_PAGE)) + made++ * SKEW % PAGE;
}

static void remove_hole(size_t at) {
    arena.count--;
    memmove(&arena.holes[at], &arena.holes[at + 1], (arena.count - at) * sizeof(Hole));
}

static void join_with_next(size_t at) {
    Hole *hole = &arena.holes[at];
    if (at + 1 < arena.count && hole->start + hole->size == hole[1].start) {
        hole->size += hole[1].size;
        remove_hole(at + 1);
    }
}

static void add_hole(Hole hole) {
    if (arena.count == arena.capacity) {
        arena.capacity = 2 * arena.capacity + 16;
        arena.holes = realloc(arena.holes, arena.capacity * sizeof(Hole));
        if (!arena.holes) {
            exhausted();
        }
    }
    size_t at = arena.count++;
    for (; at > 0 && (uintptr_t)arena.holes[at - 1].start > (uintptr_t)hole.start; at--) {
        arena.holes[at] = arena.holes[at - 1];
    }
    arena.holes[at] = hole;
    ASAN_POISON_MEMORY_REGION(hole.start, hole.size);
    join_with_next(at);
    if (at > 0) {
        join_with_next(at - 1);
    }
}

/* The tightest fit reuses touched memory before it reaches for a region's untouched tail. */
static Hole *tightest_hole(size_t size) {
    Hole *best = NULL;
    for (size_t i = 0; i < arena.count; i++) {
        Hole *hole = &arena.holes[i];
        if (hole->size >= size && (!best || hole->size < best->size)) {
            best = hole;
        }
    }
    return best;
}

static void *carve(size_t size) {
    pthread_mutex_lock(&arena.lock);
    Hole *hole;
    while (!(hole = tightest_hole(size))) {
        char *region = map_huge(REGION);
        MAY_HOLD_POINTERS(region, REGION);
        add_hole((Hole){region, REGION});
    }
    char *piece = hole->start;
    hole->start += size;
    hole->size -= size;
    if (hole->size == 0) {
        remove_hole((size_t)(hole - arena.holes));
    }
    pthread_mutex_unlock(&arena.lock);
    return piece;
}

void *memory_alloc(size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2) {
        exhausted();
    }
    total += sizeof(Header);
    Header *header = total < CARVED_FROM   ? malloc(total)
                     : total < MAPPED_FROM ? carve(round_up(total, PAGE) + SKEW)
                                           : map_own(total);
    if (!header) {
        exhausted();
    }
    ASAN_UNPOISON_MEMORY_REGION(header, total);
    header->size = total;
    in_use += total;
    return header + 1;
}

void memory_free(void *memory) {
    if (!memory) {
        return;
    }
    Header *header = (Header *)memory - 1;
    size_t total = header->size;
    in_use -= total;
    if (total < CARVED_FROM) {
        free(header);
    } else if (total < MAPPED_FROM) {
        pthread_mutex_lock(&arena.lock);
        add_hole((Hole){(char *)header, round_up(total, PAGE) + SKEW});
        pthread_mutex_unlock(&arena.lock);
    } else {
        munmap((char *)header - (uintptr_t)header % PAGE, round_up(total + PAGE, HUGE_PAGE));
    }
}

void *memory_zeroed(size_t count, size_t size) {
    void *memory = memory_alloc(count, size);
    return memset(memory, 0, count * size);
}

void *memory_resize(void *memory, size_t count, size_t size) {
    void *moved = memory_alloc(count, size);
    if (memory) {
        size_t held = ((Header *)memory - 1)->size - sizeof(Header);
        memcpy(moved, memory, held < count * size ? held : count * size);
        memory_free(memory);
    }
    return moved;
}

size_t memory_in_use(void) {
    return in_use;
}
