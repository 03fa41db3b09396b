/* Decompression and UTF-16, a block at a time. */
#ifndef LUTRA_CODECS_H
#define LUTRA_CODECS_H

#include "lutra/source.h"

typedef struct {
    Text input;  /* what is left of it */
    void *state; /* the codec's own */
    bool is_done;
} Decoding;

typedef struct {
    /* Gives the state, or NULL and the cause. */
    void *(*begin)(Text input, Error *error);
    /* Adds to the block, within its capacity. */
    bool (*step)(Decoding *job, Buffer *block, Error *error);
    void (*end)(void *state);
} Decoder;

extern const Decoder decoders[]; /* by Codec */

/* Real traces expand 5 to 50 times. */
enum { MOST_EXPANSION = 500, ALWAYS_ALLOWED = 1 << 28 };

/* How many bytes an input of this size may give. */
static inline size_t most_unpacked(size_t packed) {
    return max_size(ALWAYS_ALLOWED, MOST_EXPANSION * packed);
}

/* For an input that gives more. Returns false. */
bool refuse_expansion(Error *error);

/* Whether the text starts as gzip, zstd or xz does, and as which. */
bool is_packed(Text text, Codec *codec);
/* Adds what `input` decodes to to a spool, and takes its size from `room`. */
bool spool_decoded(int spool, Text input, Codec codec, size_t *room, Error *error);

#endif
