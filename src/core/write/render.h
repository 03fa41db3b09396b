/* What the writers share: pieces are formatted on all cores and written in order. */
#ifndef LUTRA_RENDER_H
#define LUTRA_RENDER_H

#include "lutra/write.h"

/* Adds the row's items, with `before` and `after` around each. */
void render_row(Buffer *buffer, const Layout *layout, size_t row, Text before, Text after);

typedef void Formatter(const void *context, size_t piece, Buffer *buffer);

/* Leaves out the first `skip` bytes of the whole. */
bool render_pieces(FILE *file, size_t count, Formatter *format, const void *context, size_t skip,
                   Error *error);

#endif
