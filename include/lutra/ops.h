/* The loops behind table operations. Most give an index (see column.h), from which columns_take
 * makes views. Columns passed together have equal lengths. The caller owns every result. */
#ifndef LUTRA_OPS_H
#define LUTRA_OPS_H

#include "lutra/column.h"

enum { MAX_KEYS = 32 };

/* A cell is true unless it is null or false. */
static inline bool is_true(Type type, const Vector *vector, size_t i) {
    return (vector->states[i] == 0) & ((type != TYPE_BOOL) | (vector->cells[i] != 0));
}

/* The narrow cell of that type, besides null, that is not true. */
static inline int32_t untrue_cell(Type type) {
    return type == TYPE_BOOL ? 0 : NARROW_NULL;
}

static inline bool is_true_cell(int32_t cell, int32_t untrue) {
    return (cell != NARROW_NULL) & (cell != untrue);
}

/* Negative, zero or positive; text by bytes. */
static inline int cell_compare(const Column *column, int64_t a, int64_t b) {
    if (is_textual(column->type)) {
        return text_compare(cell_text(column->type, column->source, a),
                            cell_text(column->type, column->source, b));
    }
    if (column->type == TYPE_FLOAT) {
        return (cell_float(a) > cell_float(b)) - (cell_float(a) < cell_float(b));
    }
    Int128 difference = cell_int128(column->type, a) - cell_int128(column->type, b);
    return (difference > 0) - (difference < 0);
}

/* `places`, unless NULL, gets each row's place in the result, or null. */
Column rows_where(const Column *condition, Column *places);

/* Stable. Nulls come last in either direction. If work is cancelled, the order is any. */
Column rows_sorted(const Column *keys, const bool *descending, size_t key_count, size_t rows);

/* The same, but a null is less than any value, as in SQL. */
Column rows_sorted_nulls_least(const Column *keys, const bool *descending, size_t key_count,
                               size_t rows);

typedef enum { RUNS_ONE, RUNS_MERGED, RUNS_MANY } Runs;

/* What rows_sorted gives, if the rows are up to 512 ascending runs with no null. The first key is a
 * signed integer. The second is text, which goes by its place, or else a constant. Only RUNS_MERGED
 * comes with `rows`. */
Runs rows_merged(const Column *first, const Column *second, Column *rows);

/* An index of each row's group, numbered in order of first appearance; `highest` is the number of
 * groups. Null is a key like any other. With no keys there is one group, even of no rows.
 * `firsts` gets the first row of each group. */
Column rows_grouped(const Column *keys, size_t key_count, size_t rows, Column *firsts);

/* Numbers the keys of two tables alike, as rows_grouped does those of the right one. A left row
 * gets a null if no right row has its key, or if its key holds a null. */
void rows_keyed(const Column *left, const Column *right, size_t key_count, Column *left_groups,
                Column *right_groups);

/* A left join: a row for each match, and one with a null on the right for a left row that has
 * none. A null key matches nothing. Keys are pairwise of one type, or both textual.
 * If no right key comes twice, `left_rows` is left alone: each left row comes once. */
bool rows_joined(const Column *left, const Column *right, size_t key_count, Column *left_rows,
                 Column *right_rows, Error *error);

typedef enum {
    FOLD_COUNT, /* of true cells */
    FOLD_SUM,
    FOLD_MIN,
    FOLD_MAX,
    FOLD_FIRST,
    FOLD_LAST,
    FOLD_MEAN,       /* by group only; a rounded integer when the values have a unit */
    FOLD_PERCENTILE, /* by group only; nearest rank */
} Fold;

/* The place of a percentile among `count` values in ascending order, from 1. */
static inline size_t nearest_rank(size_t count, int64_t per_million) {
    size_t rank = (count * (size_t)per_million + 999999) / 1000000;
    return rank > 0 ? rank : 1;
}

/* One result for each group of rows_grouped. Nulls are skipped. Fails on overflow. */
bool fold_groups(Fold fold, const Column *values, const Column *groups, int64_t per_million,
                 Column *result, Error *error);
/* The same for all rows as one group. */
bool fold_whole(Fold fold, const Column *values, int64_t per_million, Column *result, Error *error);
/* The symbols of each group, in order, with `separator` between them. */
Column fold_concat(const Column *symbols, const Column *groups, Text separator);
/* One result for each row, from its group's rows up to and including it. */
bool fold_running(Fold fold, const Column *values, const Column *groups, Column *result,
                  Error *error);

/* For each row, the one before it in its group, or the one `following` it; or null. */
Column rows_neighbouring(const Column *groups, bool following);

/* Each span's lane within its group, from 1, such that any two spans of a lane are apart or the
 * deeper lies inside the other. A null depth allows any nesting; a null end gives no lane. */
Column rows_on_lanes(const Column *groups, const Column *starts, const Column *stops,
                     const Column *depths);

typedef struct {
    Column mate;   /* the row that closes this one, or that it closes */
    Column parent; /* the innermost row that is open around it */
    Column depth;  /* how many are */
} Pairing;

/* Matches opening and closing rows on a stack per group. A row that is both only opens. */
Pairing rows_paired(const Column *groups, const Column *opens, const Column *closes);

/* The next two take rows as a forest. `parents` holds each row's parent, from 1. A row is a root
 * unless its parent is an earlier row. */

/* Gives rows one number if their paths from the root have the same groups. The numbers are in order
 * of first appearance, so a parent's is lower than its children's. */
Column rows_by_path(const Column *parents, const Column *groups);

typedef struct {
    Column depth;       /* from 0 */
    Column order;       /* from 1, in which each row is followed by all the rows below it */
    Column size;        /* how many those are, with the row itself */
    Column is_repeated; /* whether a row above it is of its group */
} Preorder;

/* Children come in the order of their rows. */
Preorder rows_in_preorder(const Column *parents, const Column *groups);

#endif
