/* A column that grows a cell at a time. Zero-initialise to start. */
#ifndef LUTRA_BUILDER_H
#define LUTRA_BUILDER_H

#include "lutra/column.h"

typedef struct {
    Type type; /* may be set or changed at any time; not TYPE_TEXT */
    LIST_OF(int64_t) cells;
    LIST_OF(bool) present;
} Builder;

void builder_add(Builder *builder, int64_t cell, bool present);
/* Turns the integers added so far into floats. */
void builder_to_float(Builder *builder);
/* Turns the numbers added so far into symbols, as they would be written. */
void builder_to_text(Builder *builder);
Column builder_column(const Builder *builder);
void builder_free(Builder *builder);

#endif
