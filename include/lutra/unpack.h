/* Many compressed ranges of a source, unpacked on all cores into one new source. */
#ifndef LUTRA_UNPACK_H
#define LUTRA_UNPACK_H

#include "lutra/source.h"

#define UNKNOWN_SIZE SIZE_MAX

typedef struct {
    Range packed;
    bool is_plain; /* it is copied, and the next three mean nothing */
    /* It continues the one zstd stream of all such ranges, which need not end. It gives what can
     * be decoded so far, even if it is damaged; the next two mean nothing. */
    bool is_streamed;
    Codec codec;
    size_t claimed; /* its unpacked size, as the file says; or UNKNOWN_SIZE */
    /* The results. A range that is damaged, or is not of the size claimed, gives no bytes. */
    Range plain;
    bool is_damaged;
} PackedRange;

/* Gives one reference, or NULL and the cause. It refuses ranges that claim or give more than any
 * real trace would. Each byte of a compressed range has that range's offset in its file. */
Source *source_unpack(const Source *source, PackedRange *ranges, size_t count, Error *error);

#endif
