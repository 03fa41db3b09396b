/* What the writers share: chunks are formatted on all cores and written in order. */
#ifndef LUTRA_RENDER_H
#define LUTRA_RENDER_H

#include "lutra/digits.h"
#include "lutra/write.h"

enum { BLOCK_ROWS = 64 };

/* Writes rows on one thread. Set the first three members; end with renderer_free. */
typedef struct {
    const Layout *layout;
    Text before, after; /* each item */
    Range block;        /* the rows that the lines hold */
    Buffer lines[BLOCK_ROWS];
    Range latest_texts[BLOCK_ROWS];
} Renderer;

/* Of the first BLOCK_ROWS of these rows. */
void render_block(Renderer *renderer, Range rows);
void renderer_free(Renderer *renderer);

/* The items of the first of these rows. The others are to be asked for next. */
INLINE Text rendered(Renderer *renderer, Range rows) {
    if (rows.start >= renderer->block.end) {
        render_block(renderer, rows);
    }
    return buffer_text(&renderer->lines[rows.start - renderer->block.start]);
}

/* See ESCAPE_JSON_OBJECT. */
void write_json_object(Buffer *buffer, Text text);

typedef void Formatter(const void *context, size_t chunk, Buffer *buffer);

/* Leaves out the first `skip` bytes of the whole. */
bool render_chunks(FILE *file, size_t count, Formatter *format, const void *context, size_t skip,
                   Error *error);

#endif
