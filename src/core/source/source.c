#include "lutra/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "codecs.h"
#include "lutra/memory.h"
#include "lutra/sanitizer.h"
#include "spool.h"

static Source *newest;

/* The rest of the last page can be read, but must not be. */
static size_t past_padding(size_t mapped) {
    return -mapped % 4096;
}

bool source_may_hold(size_t size, Error *error) {
    return size < MAX_SOURCE_SIZE || error_set(error, "is larger than 512 GiB; split it");
}

static Source *new_source(Text text, size_t mapped, Origin origin) {
    Origin *origins = memory_alloc(1, sizeof *origins);
    *origins = origin;
    Source *source = memory_alloc(1, sizeof *source);
    *source = (Source){text.data,        text.length,     origins,        .origin_count = 1,
                       .mapped = mapped, .references = 1, .older = newest};
    source->room = most_unpacked(text.length);
    if (newest) {
        newest->newer = source;
    }
    return newest = source;
}

Source *source_in_memory(size_t size, Origin origin) {
    char *data = memory_alloc(size + TEXT_PADDING, 1);
    memset(data + size, 0, TEXT_PADDING);
    return new_source((Text){data, size}, 0, origin);
}

Source *source_within(Source *owner, Range range, Origin origin) {
    Source *source = new_source(source_text(owner, range), owner->mapped, origin);
    source->owner = source_retain(owner);
    return source;
}

/* Zeros are reserved first and the content laid over them, which leaves the padding readable. */
static Source *reserve(size_t size, Origin origin, Error *error) {
    if (!source_may_hold(size, error)) {
        return NULL;
    }
    size_t mapped = size + TEXT_PADDING;
    void *area = mmap(NULL, mapped, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED) {
        error_set(error, "cannot be mapped: %s", strerror(errno));
        return NULL;
    }
    ASAN_POISON_MEMORY_REGION((char *)area + mapped, past_padding(mapped));
    return new_source((Text){area, size}, mapped, origin);
}

Source *source_map(int file, size_t size, Origin origin, Error *error) {
    Source *source = reserve(size, origin, error);
    if (source && size > 0 &&
        mmap((void *)source->data, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0) ==
            MAP_FAILED) {
        error_set(error, "cannot be mapped: %s", strerror(errno));
        source_release(source);
        return NULL;
    }
    return source;
}

Source *source_from_text(Text text, Origin origin, Error *error) {
    Source *source =
        source_may_hold(text.length, error) ? source_in_memory(text.length, origin) : NULL;
    if (source) {
        memcpy((void *)source->data, text.data, text.length);
    }
    return source;
}

static bool copy_stream(void *input, int spool, Error *error) {
    char block[SPOOL_BLOCK];
    ssize_t size;
    while ((size = read(*(const int *)input, block, sizeof block)) > 0) {
        if (!spool_write(spool, (Text){block, (size_t)size}, error)) {
            return false;
        }
    }
    return size == 0 || error_set(error, "%s", strerror(errno));
}

/* As in sysfs, and in some network and user-space file systems. */
static bool is_unmappable(int file) {
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0);
    if (page != MAP_FAILED) {
        munmap(page, 1);
    }
    return page == MAP_FAILED && errno != ENOMEM;
}

/* NULL unless the file has just so many bytes. */
static Source *read_whole(int file, size_t size, Origin origin) {
    Source *source = source_in_memory(size, origin);
    if (pread(file, (void *)source->data, size, 0) != (ssize_t)size) {
        source_release(source);
        return NULL;
    }
    return source;
}

/* The kernel's own files are "regular" but claim no size; a redirected file may be part read. */
static Source *read_file(int file, Origin origin, Error *error) {
    struct stat status;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
        lseek(file, 0, SEEK_CUR) == 0) {
        enum { WORTH_MAPPING = 1 << 16 };
        Source *small = status.st_size < WORTH_MAPPING
                            ? read_whole(file, (size_t)status.st_size, origin)
                            : NULL;
        if (small) {
            return small;
        }
        Source *mapped = source_map(file, (size_t)status.st_size, origin, error);
        if (mapped || !is_unmappable(file)) {
            return mapped;
        }
    }
    return spool_source(copy_stream, &file, origin, error);
}

bool is_packed(Text text, Codec *codec) {
    char head[6] = {0};
    memcpy(head, text.data, min_size(text.length, sizeof head));
    if (text.length >= sizeof head && memcmp(head, "\3757zXZ", sizeof head) == 0) {
        *codec = CODEC_XZ;
        return true;
    }
    bool gzip = memcmp(head, "\x1f\x8b\x08", 3) == 0;
    bool skippable_frame = (head[0] & 0xf0) == 0x50 && memcmp(head + 1, "\x2a\x4d\x18", 3) == 0;
    *codec = gzip ? CODEC_GZIP : CODEC_ZSTD;
    return gzip || skippable_frame || memcmp(head, "\x28\xb5\x2f\xfd", 4) == 0;
}

static Source *unpacked(Source *packed, Error *error) {
    Codec codec;
    if (!is_packed((Text){packed->data, packed->size}, &codec)) {
        return packed;
    }
    Source *source = source_decode(packed, &(Range){0, packed->size}, codec, error);
    source_release(packed);
    return source;
}

Source *source_open(const char *path, const char *name, bool unpack, Error *error) {
    int file = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY);
    if (file < 0) {
        error_set(error, "%s", strerror(errno));
        return NULL;
    }
    Origin origin = {.file = symbol_keep((Text){name, strlen(name)}), .first_line = 1};
    Source *source = read_file(file, origin, error);
    close(file);
    return source && unpack ? unpacked(source, error) : source;
}

void source_set_aside(const Source *source, Range range) {
    const char *start = source->data + range.start;
    size_t into_page = (uintptr_t)start % (size_t)sysconf(_SC_PAGESIZE);
    if (source->mapped) {
        madvise((char *)start - into_page, into_page + range.end - range.start, MADV_DONTNEED);
    }
}

void sources_set_aside(size_t least, size_t most) {
    for (const Source *source = newest; source; source = source->older) {
        if (source->size >= least && source->size <= most) {
            source_set_aside(source, (Range){0, source->size});
        }
    }
}

Source *source_retain(Source *source) {
    source->references++;
    return source;
}

static void free_bytes(const Source *source) {
    if (source->mapped) {
        ASAN_UNPOISON_MEMORY_REGION(source->data + source->mapped, past_padding(source->mapped));
        munmap((void *)source->data, source->mapped);
    } else {
        memory_free((void *)source->data);
    }
}

static void free_source(Source *source) {
    *(source->newer ? &source->newer->older : &newest) = source->older;
    if (source->older) {
        source->older->newer = source->newer;
    }
    if (!source->owner) {
        free_bytes(source);
    }
    memory_free(source->origins);
    memory_free(source);
}

void source_release(Source *source) {
    while (source && --source->references == 0) {
        Source *owner = source->owner;
        free_source(source);
        source = owner;
    }
}

Text source_name_at(const void *address) {
    for (const Source *source = newest; source; source = source->older) {
        size_t offset = (uintptr_t)address - (uintptr_t)source->data;
        if (offset < source->size) {
            return symbol_text(source_origin(source, offset)->file);
        }
    }
    return TEXT("");
}

const Origin *source_origin(const Source *source, size_t offset) {
    size_t low = 0;
    for (size_t high = source->origin_count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        if (source->origins[middle].start <= offset) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return &source->origins[low];
}

static size_t chunk_end(const Source *source, Range rest, size_t size) {
    if (rest.end - rest.start <= size) {
        return rest.end;
    }
    size_t from = rest.start + size;
    const char *newline = memchr(source->data + from, '\n', rest.end - from);
    return newline ? (size_t)(newline - source->data) + 1 : rest.end;
}

Range *source_chunks(const Source *source, const Range *ranges, size_t range_count, size_t size,
                     size_t *chunk_count) {
    RangeList chunks = {0};
    for (size_t i = 0; i < range_count; i++) {
        for (Range rest = ranges[i]; rest.start < rest.end;) {
            Range chunk = {rest.start, chunk_end(source, rest, size)};
            LIST_ADD(&chunks, chunk);
            rest.start = chunk.end;
        }
    }
    *chunk_count = chunks.count;
    return chunks.items;
}
