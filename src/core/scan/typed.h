/* From the text of a value in JSON or CSV to a cell of its column's type. */
#ifndef LUTRA_TYPED_H
#define LUTRA_TYPED_H

#include "lutra/structured.h"

typedef enum { READ_CELL, READ_NULL, READ_NOTHING } ReadOutcome;

/* For a pick that is not of text. Blanks around the value do not count, and an empty one is null.
 */
ReadOutcome read_typed(Pick pick, Text text, int64_t *cell);

/* A column for the pick, with no cells. Spans need a source to point into; with none, they become
 * symbols. */
Column shape_for(Pick pick, const Source *source);

#endif
