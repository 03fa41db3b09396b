/* What the operations in time share: spans in order of their starts, and writing pieces. */
#ifndef LUTRA_TIMELINE_H
#define LUTRA_TIMELINE_H

#include "lutra/sweep.h"

typedef struct {
    int64_t start, stop;
    int32_t group, row; /* both from 1 */
} Span;

/* Which spans a timeline has, and the order of those that start together. */
typedef enum {
    ALL_IN_ROW_ORDER,
    LASTING_IN_ROW_ORDER, /* none of length 0 */
    ALL_LONGEST_FIRST,
} Selection;

typedef struct {
    Span *spans;
    size_t count;
} Timeline;

/* Makes a timeline for each of `count` tables, at most two. A null group becomes group 0 in the
 * first, if `keeps_ungrouped`. After a failure there is nothing to free. */
bool timelines_of(const Spans *tables, size_t count, Selection selection, bool keeps_ungrouped,
                  Timeline *timelines, Error *error);
void timeline_free(Timeline *timeline);

/* Replaces the spans by the intervals that each group covers. Spans that touch are joined. */
void timeline_unite(Timeline *timeline, size_t highest_group);

/* What spans_latest gives without places, by a search for each left row. */
bool search_latest(Spans left, Spans right, Column *rows, Error *error);

/* These return false, with the cause. */
bool fail_on_overflow(Error *error);
bool fail_on_size(Error *error);

/* `rows` is the size of the table that they are parts of. `others` is left empty. */
Pieces pieces_new(size_t count, size_t rows);

static inline void pieces_set(Pieces *pieces, size_t at, int32_t row, int64_t start, int64_t stop) {
    ((int32_t *)pieces->rows.cells)[at] = row;
    ((int64_t *)pieces->starts.cells)[at] = start;
    ((int64_t *)pieces->lengths.cells)[at] = stop - start;
}

#endif
