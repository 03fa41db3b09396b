/* Bytes that cannot be mapped where they are go to an unlinked temporary file first. */
#ifndef LUTRA_SPOOL_H
#define LUTRA_SPOOL_H

#include "lutra/source.h"
#include "lutra/temporary.h"

enum { SPOOL_BLOCK = 1 << 17 };

/* Writes all of `input` to the descriptor `spool`, with spool_write. */
typedef bool Filler(void *input, int spool, Error *error);

Source *spool_source(Filler *fill, void *input, Origin origin, Error *error);
bool spool_write(int spool, Text text, Error *error);

bool source_may_hold(size_t size, Error *error);

/* Maps the first `size` bytes of a file. The descriptor may be closed afterwards. */
Source *source_map(int file, size_t size, Origin origin, Error *error);

#endif
