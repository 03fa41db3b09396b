/* The column chunks of a Parquet file. Lua writes the footer that describes them. */
#ifndef LUTRA_PARQUET_H
#define LUTRA_PARQUET_H

#include "lutra/column.h"

/* Some rows of one column, as pages. */
typedef struct {
    const Column *column;
    Range rows;

    Buffer bytes;          /* the caller frees it */
    size_t plain_size;     /* of those, before compression */
    size_t dictionary_end; /* where the first page of data starts in them */
    size_t nulls;
    int64_t least, greatest; /* of integers, if any is not null */
    bool has_failed;         /* zstd had no memory */
} Chunk;

/* Fills in each chunk from its `column` and `rows`, on all cores. The caller must throw the chunks
 * away if work was cancelled. */
void parquet_encode(Chunk *chunks, size_t count);

#endif
