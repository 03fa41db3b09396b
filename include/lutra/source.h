/* The bytes of an input, read-only and contiguous, followed by TEXT_PADDING readable bytes.
 * Shared by counting references, on the main thread only. */
#ifndef LUTRA_SOURCE_H
#define LUTRA_SOURCE_H

#include <stdint.h>

#include "lutra/error.h"
#include "lutra/list.h"
#include "lutra/size.h"
#include "lutra/symbol.h"

/* A text cell holds an offset of 39 bits and a length of 24. */
#define MAX_SOURCE_SIZE ((size_t)1 << 39)
#define MAX_TEXT_LENGTH (((size_t)1 << 24) - 1)

typedef LIST_OF(Range) RangeList;

/* Where the bytes from `start` up to the next origin came from. */
typedef struct {
    size_t start;
    Symbol file;
    int64_t first_line;
    size_t first_offset; /* in the file */
    bool is_unpacked;    /* from a compressed range at that offset, which all its bytes share */
} Origin;

/* Where in its file a byte of the origin lies. */
static inline size_t origin_offset(const Origin *origin, size_t position) {
    return origin->first_offset + (origin->is_unpacked ? 0 : position - origin->start);
}

typedef struct Source {
    const char *data;
    size_t size;
    Origin *origins; /* ascending; the first starts at 0 */
    size_t origin_count;
    size_t mapped;        /* bytes of address space, if it is of a file; else 0 */
    size_t room;          /* how many bytes it may still expand to, if it is an archive */
    struct Source *owner; /* of the bytes, if they are a part of another source's */
    size_t references;
    struct Source *older, *newer; /* in the list of all that are open */
} Source;

typedef enum { CODEC_GZIP, CODEC_ZSTD, CODEC_ZLIB, CODEC_UTF16, CODEC_XZ } Codec;

/* These give one reference, or NULL and the cause. */

/* Maps a plain file and spools anything else. "-" is standard input. With `unpack`, gzip,
 * zstd and xz are told by their magic and unpacked. */
Source *source_open(const char *path, const char *name, bool unpack, Error *error);
Source *source_from_text(Text text, Origin origin, Error *error);
/* The caller fills it. This never fails. */
Source *source_in_memory(size_t size, Origin origin);
/* A part of `owner` as an input of its own. Nothing is copied, and this never fails. */
Source *source_within(Source *owner, Range range, Origin origin);
/* A cut or damaged stream is an error. UTF-16 starts with its byte-order mark and becomes UTF-8.
 * `range` is left holding whatever follows a zlib stream. */
Source *source_decode(const Source *source, Range *range, Codec codec, Error *error);

/* Runs a program, with no shell and no input, and keeps what it prints. False if it cannot be run.
 */
bool source_of_program(char *const *arguments, Symbol name, Source **out, Source **err, int *status,
                       Error *error);

typedef struct {
    Source *source;
    Text text; /* of it */
} ChainLink;

/* A source in the making, from parts of others. Zero-initialise to start; end with chain_free. */
typedef struct {
    LIST_OF(ChainLink) links;
    size_t merged; /* how many of the first links are copies already */
    size_t size;
    LIST_OF(Origin) origins;
} Chain;

/* The range starts on its file's first line. */
bool chain_add(Chain *chain, Source *source, Range range, Error *error);
/* Needs at least one part. */
Source *chain_source(Chain *chain);
void chain_free(Chain *chain);

/* Gives back the memory of bytes that will not be needed soon. They can still be read. */
void source_set_aside(const Source *source, Range range);

/* The same for all of each file that is of at least `least` and at most `most` bytes. */
void sources_set_aside(size_t least, size_t most);

Source *source_retain(Source *source);
/* Accepts NULL. */
void source_release(Source *source);

static inline Text source_text(const Source *source, Range range) {
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a column of spans has a source */
    return (Text){source->data + range.start, range.end - range.start};
}

/* The name of the file that is mapped at an address, or empty text. For a signal handler. */
Text source_name_at(const void *address);

/* The origin that holds the byte at `offset`. */
const Origin *source_origin(const Source *source, size_t offset) __attribute__((returns_nonnull));

/* Cuts ranges into chunks of about `size` bytes that end where lines do. Empty ranges give no
 * chunk. The caller frees the result. */
Range *source_chunks(const Source *source, const Range *ranges, size_t range_count, size_t size,
                     size_t *chunk_count);

#endif
