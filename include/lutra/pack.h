/* Columns as bytes, to be read back by another process of the same build. Both directions work on
 * all cores, and every byte is covered by a hash. */
#ifndef LUTRA_PACK_H
#define LUTRA_PACK_H

#include <stdio.h>

#include "lutra/column.h"

typedef struct {
    Text label; /* whatever the caller wants to keep with the columns */
    size_t rows, width;
    Column *columns;
} Pack;

bool pack_write(FILE *file, const Pack *pack, Error *error);

/* Reading takes two steps, so that the caller can make room for the columns in between. Each takes
 * its bytes off the front of `rest`, and gives false if they are not as they were written. */

/* Sets all but `columns`. The label is borrowed from the source. */
bool pack_read_head(const Source *source, Range *rest, Pack *pack);
/* Text is not copied: its cells are spans of the source. The caller owns the columns, even after a
 * failure. */
bool pack_read_columns(Source *source, Range *rest, Pack *pack);

#endif
