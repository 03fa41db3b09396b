/* What the aggregates share. */
#ifndef LUTRA_FOLD_H
#define LUTRA_FOLD_H

#include "lutra/ops.h"

/* What is known of one group so far. */
typedef struct {
    union {
        Int128 sum;
        double float_sum;
        int64_t chosen;
    };
    int64_t count; /* of cells that took part; a fold that chooses needs only whether any did */
    int32_t row;   /* of the chosen cell, from 1 */
} State;

bool can_fold_at_once(Fold fold, const Column *values);
/* Adds at most a batch of rows to one group. */
void fold_at_once(Fold fold, const Column *values, Range rows, State *state);

#endif
