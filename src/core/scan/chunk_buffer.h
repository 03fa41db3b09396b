/* The rows that one chunk gives to one table, before anyone knows where in it they belong. */
#ifndef LUTRA_CHUNK_BUFFER_H
#define LUTRA_CHUNK_BUFFER_H

#include "target.h"

/* Zero-initialise to start. Every wide column has nulls. */
typedef struct {
    LIST_OF(Target) columns;
    char *bytes;                     /* of all columns */
    size_t count, cleared, capacity; /* rows; those from `count` to `cleared` are null */
    size_t expected;                 /* the first capacity */
} ChunkBuffer;

/* Makes at least `rows` more rows null, which may move the columns. */
void chunk_buffer_make_room(ChunkBuffer *buffer, size_t rows);

bool chunk_buffer_has_nulls(const ChunkBuffer *buffer, size_t column);

/* Copies the rows into columns like the chunk buffer's, from `row` on. Those need nulls only if it
 * has any.
 */
void chunk_buffer_copy(const ChunkBuffer *buffer, Column *columns, size_t row);

void chunk_buffer_free(ChunkBuffer *buffer);

#endif
