/* Operations in time. Each puts rows in order of their starts and sweeps over them once, with a
 * little state for each group, so the work grows with the input and the result alone.
 *
 * A span is [start, start + length). A row takes no part if its group, start or length is null, or
 * its length is negative. Each function fails if an end does not fit in 64 bits, or the result has
 * too many rows. The caller owns the results, and must throw them away if work was cancelled. */
#ifndef LUTRA_SWEEP_H
#define LUTRA_SWEEP_H

#include "lutra/column.h"

/* Borrowed columns of equal length. Two tables' groups are numbered alike, as by rows_keyed. */
typedef struct {
    const Column *groups;           /* an index */
    const Column *starts, *lengths; /* signed integers */
    const Column *places;           /* text, or NULL; only spans_latest reads it */
} Spans;

/* Parts of spans. */
typedef struct {
    Column rows;   /* an index: the span that each is a part of */
    Column others; /* an index, of an intersection only: the right span that overlaps there */
    Column starts, lengths;
} Pieces;

/* For each left row, the last right row of its group that starts no later; or null. Of right rows
 * that start together, the later one counts. If both tables have places in one source, and are in
 * that order, a right row that starts with the left one counts only if its place is no later. */
bool spans_latest(Spans left, Spans right, Column *rows, Error *error);

/* For each left row, the innermost right span of its group that holds its start; or null. That is
 * the one that starts last, then the shortest, and then the later row. */
bool spans_enclosing(Spans left, Spans right, Column *rows, Error *error);

/* Rows with a time and an unsigned address. Only ranges have sizes. */
typedef struct {
    Spans times;
    const Column *addresses, *sizes;
} Addresses;

/* For each left row, the last range of its group that starts no later in time and holds its
 * address; or null. */
bool spans_covering(Addresses left, Addresses right, Column *rows, Error *error);

/* These three give pieces in the order of the left rows, and then of time. */

/* A piece for each two spans of one group that share any time. */
bool spans_intersect(Spans left, Spans right, Pieces *pieces, Error *error);
/* What no right span of its group covers. A left span with a null group stays whole. */
bool spans_subtract(Spans left, Spans right, Pieces *pieces, Error *error);
/* Cuts at each multiple of `width`. A span of no length stays as one piece. Groups are not used. */
bool spans_cut(Spans spans, int64_t width, Pieces *pieces, Error *error);

/* The intervals that each group covers, in order of time. `rows` has the span that starts each. */
bool spans_unite(Spans spans, Pieces *pieces, Error *error);

typedef struct {
    Column parents; /* an index */
    Column depths;
    Column selves; /* the length, less the time that the children cover */
} Nesting;

/* In order of start and then longest first, a span's parent is the nearest earlier one of its group
 * that holds it whole. */
bool spans_nest(Spans spans, Nesting *nesting, Error *error);

#endif
