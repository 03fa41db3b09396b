/* Rows that lie inside other rows, such as the records of a page. Each parent is walked twice, on
 * all cores: once to count its items, and once to write them into their places. */
#ifndef LUTRA_ITEMS_H
#define LUTRA_ITEMS_H

#include "lutra/column.h"

/* The caller owns the columns, and must throw them away if work was cancelled. */
typedef struct {
    Column parents; /* an index: the row that each item lies in */
    Column spans;   /* each item's bytes */
    Column counts;  /* for each parent, how many items it has */
    Column damaged; /* a boolean for each parent: some of it could not be read */
} Items;

typedef struct {
    size_t row;
    Range bytes; /* in the source; a null parent is never visited */
} Parent;

typedef struct {
    size_t count;
    bool is_damaged;
} ItemCount;

typedef struct {
    void *context;
    ItemCount (*count)(void *context, Parent parent);
    /* Between the two walks, on the main thread. It may be NULL. */
    void (*prepare)(void *context, size_t total);
    /* Writes the span and any other cells of these items, which are as many as `count` gave. */
    void (*fill)(void *context, Parent parent, Range items, int64_t *spans);
} ItemWalk;

/* `parents` is text, or all null. Fails if there are too many items for a table. */
bool items_find(const Column *parents, const ItemWalk *walk, Items *items, Error *error);

#endif
