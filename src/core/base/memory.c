/* Small blocks come from malloc, and the rest are carved from regions: private ones of huge pages
 * up to the budget, and beyond it ones that map an unlinked file, which the kernel can evict. */
#include "lutra/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include "arena.h"
#include "lutra/notice.h"
#include "lutra/sanitizer.h"
#include "lutra/size.h"
#include "lutra/temporary.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define PAGE (4 * KIB)
/* Columns that are filled side by side must not start at the same place in a page, or they fight
 * over the same few lines of the cache. */
#define SKEW ((size_t)320)
#define CARVED_FROM (64 * KIB)
#define FIRST_REGION (8 * MIB)
#define USUAL_REGION (64 * MIB)
#define WORTH_RETURNING (16 * MIB)

typedef struct {
    Arena arena;
    size_t mapped;
} Pool;

/* Stands before each block. */
typedef struct {
    _Alignas(16) size_t size; /* with this header */
    Pool *pool;               /* NULL for malloc */
} Header;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Pool private_pool, file_pool;
static size_t budget; /* 0 until it is needed */
static atomic_size_t handed_out, taken_back;
static void (*on_exhausted)(const char *cause);

void memory_on_exhausted(void (*handler)(const char *cause)) {
    on_exhausted = handler;
}

_Noreturn static void exhausted(const char *cause) {
    if (on_exhausted) {
        on_exhausted(cause);
    }
    abort();
}

/* `size` is a multiple of HUGE_PAGE, and so is the address. NULL if that much cannot be had. */
static char *map_aligned(size_t size, int protection) {
    char *area = mmap(NULL, size + HUGE_PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED) {
        return NULL;
    }
    size_t lead = HUGE_PAGE - (uintptr_t)area % HUGE_PAGE;
    munmap(area, lead);
    if (lead < HUGE_PAGE) {
        munmap(area + lead + size, HUGE_PAGE - lead);
    }
    return area + lead;
}

/* The disk's blocks are claimed first: a write to a mapped file on a full disk would be a SIGBUS.
 */
static char *map_file(size_t size) {
    static int file = -1;
    static off_t end;
    Error error;
    if (file < 0 && (file = temporary_open(&error)) < 0) {
        exhausted(error.message);
    }
    enum { TMPFS = 0x01021994 };
    struct statfs system;
    if (end == 0 && fstatfs(file, &system) == 0 && system.f_type == TMPFS) {
        notice_post(NOTICE_TMPFS);
    }
    char *region = map_aligned(size, PROT_NONE);
    errno = region ? posix_fallocate(file, end, (off_t)size) : 0;
    if (errno) {
        temporary_failed(&error);
        exhausted(error.message);
    }
    if (!region || mmap(region, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, end) ==
                       MAP_FAILED) {
        exhausted(NULL);
    }
    end += (off_t)size;
    return region;
}

static void add_hole(Pool *pool, Hole hole) {
    ASAN_POISON_MEMORY_REGION(hole.start, hole.size);
    if (!arena_add(&pool->arena, hole)) {
        exhausted(NULL);
    }
}

/* Freed memory is kept, since it is the cheapest to fill, until the pool must grow in spite of it.
 */
static void return_spare_pages(Pool *pool, size_t least) {
    for (Hole spare; (spare = arena_spare_pages(&pool->arena, least)).size > 0;) {
        if (pool == &file_pool) {
            madvise(spare.start, spare.size, MADV_REMOVE);
        }
        ASAN_UNPOISON_MEMORY_REGION(spare.start, spare.size);
        munmap(spare.start, spare.size);
        pool->mapped -= spare.size;
    }
}

static size_t current_budget(void) {
    budget = budget ? budget : memory_allowed() / 2;
    return budget;
}

/* False if the private pool may not grow by so much. */
static bool grow(Pool *pool, size_t wanted) {
    bool is_private = pool == &private_pool;
    size_t limit = !is_private ? SIZE_MAX : pool->mapped ? current_budget() : FIRST_REGION;
    size_t size = round_up(wanted, HUGE_PAGE);
    if (size > limit) {
        return false;
    }
    return_spare_pages(pool, WORTH_RETURNING);
    size_t room = (limit - min_size(pool->mapped, limit)) / HUGE_PAGE * HUGE_PAGE;
    size_t usual = min_size(pool->mapped ? USUAL_REGION : FIRST_REGION, room);
    size = size > usual ? size : usual;
    char *region = size > room  ? NULL
                   : is_private ? map_aligned(size, PROT_READ | PROT_WRITE)
                                : map_file(size);
    if (region) {
        madvise(region, size, MADV_HUGEPAGE);
        MAY_HOLD_POINTERS(region, size);
        add_hole(pool, (Hole){region, size});
        pool->mapped += size;
    }
    return region != NULL;
}

static size_t carved_size(size_t total) {
    return round_up(total, PAGE) + SKEW;
}

static Header *carve(size_t total) {
    size_t size = carved_size(total);
    pthread_mutex_lock(&lock);
    Pool *pool = &private_pool;
    char *block;
    while (!(block = arena_carve(&pool->arena, size))) {
        pool = grow(pool, size) ? pool : &file_pool;
    }
    pthread_mutex_unlock(&lock);
    ASAN_UNPOISON_MEMORY_REGION(block, total);
    Header *header = (void *)block;
    header->pool = pool;
    return header;
}

void *memory_alloc(size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 4) {
        exhausted(NULL);
    }
    total += sizeof(Header);
    Header *header = total < CARVED_FROM ? malloc(total) : NULL;
    if (header) {
        header->pool = NULL;
    } else {
        header = carve(total);
    }
    header->size = total;
    handed_out += total;
    return header + 1;
}

void memory_free(void *memory) {
    if (!memory) {
        return;
    }
    Header *header = (Header *)memory - 1;
    taken_back += header->size;
    if (!header->pool) {
        free(header);
        return;
    }
    pthread_mutex_lock(&lock);
    add_hole(header->pool, (Hole){(char *)header, carved_size(header->size)});
    pthread_mutex_unlock(&lock);
}

void *memory_zeroed(size_t count, size_t size) {
    void *memory = memory_alloc(count, size);
    return memset(memory, 0, count * size);
}

void *memory_resize(void *memory, size_t count, size_t size) {
    void *moved = memory_alloc(count, size);
    if (memory) {
        memcpy(moved, memory,
               min_size(((Header *)memory - 1)->size - sizeof(Header), count * size));
        memory_free(memory);
    }
    return moved;
}

size_t memory_in_use(void) {
    size_t freed = taken_back;
    return handed_out - freed;
}

size_t memory_handed_out(void) {
    return handed_out;
}

size_t memory_budget(size_t bytes) {
    pthread_mutex_lock(&lock);
    if (bytes > 0) {
        budget = bytes;
        return_spare_pages(&private_pool, private_pool.mapped > bytes ? HUGE_PAGE : SIZE_MAX);
    }
    bytes = current_budget();
    pthread_mutex_unlock(&lock);
    return bytes;
}
