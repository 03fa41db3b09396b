/* From the text of a value in JSON, CSV or SQLite to a cell of its column's type. */
#ifndef LUTRA_TYPED_H
#define LUTRA_TYPED_H

#include "lutra/structured.h"

typedef enum { READ_CELL, READ_NULL, READ_NOTHING } ReadOutcome;

/* For a column that is not of text. Blanks around a value do not count; an empty one is null. */
ReadOutcome read_typed(ColumnSpec spec, Text text, int64_t *cell);

/* A column of that type, with no cells. Spans need a source to point into; with
 * none, they become symbols. */
Column column_type_for(ColumnSpec spec, const Source *source);

#endif
