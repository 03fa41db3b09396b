/* What the writers share: pieces are formatted on all cores and written in order. */
#ifndef LUTRA_RENDER_H
#define LUTRA_RENDER_H

#include "lutra/digits.h"
#include "lutra/write.h"

typedef struct Slots Slots;

/* Writes rows on one thread. Set the first two members; end with renderer_free. */
typedef struct {
    const Layout *layout;
    bool in_order; /* most rows are written, in ascending order */
    Range block;   /* the rows that the slots are for */
    Slots *slots;
    Buffer scratch;
} Renderer;

/* Adds the row's items, with `before` and `after` around each. */
void render_row(Renderer *renderer, Buffer *buffer, size_t row, Text before, Text after);
void renderer_free(Renderer *renderer);

typedef void Formatter(const void *context, size_t piece, Buffer *buffer);

/* Leaves out the first `skip` bytes of the whole. */
bool render_pieces(FILE *file, size_t count, Formatter *format, const void *context, size_t skip,
                   Error *error);

#endif
