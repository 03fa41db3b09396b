/* The pieces of a text between its separators, as rows. */
#ifndef LUTRA_SPLIT_H
#define LUTRA_SPLIT_H

#include "lutra/items.h"

typedef struct {
    Text separator;     /* not empty */
    Text unless_before; /* a separator that this follows is part of a piece; may be empty */
    bool is_backwards;  /* the last piece comes first */
} Splitting;

/* A text with n separators gives n + 1 pieces, which may be empty. */
bool split_texts(const Splitting *splitting, const Column *texts, Items *items, Error *error);

#endif
