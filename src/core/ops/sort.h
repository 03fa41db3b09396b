/* The stable radix sort behind every operation that orders rows. Safe on any thread. */
#ifndef LUTRA_SORT_H
#define LUTRA_SORT_H

#include "lutra/column.h"

typedef struct {
    uint64_t *keys;
    int32_t *rows; /* from 1 */
} Items;

Items items_new(size_t count);
void items_free(Items items);
/* By ascending key. `spare` is as large, and is overwritten. If work is cancelled, the order is
 * any. */
void items_sort(Items items, Items spare, size_t count);

/* By group, from 1: the row of the value at that percentile, if it has any. The caller frees it. */
int32_t *rows_at_percentile(const Column *values, const Column *groups, int64_t per_million);

#endif
