/* Putting what a line matched into the columns of its row. */
#ifndef LUTRA_STORE_H
#define LUTRA_STORE_H

#include "match.h"

/* Where a field's cells go: the few members of its Column that storing needs. */
typedef struct {
    void *cells;
    uint8_t *nulls;
    const char *base; /* of a text column's spans */
    Type type;
    bool narrow;
} Target;

typedef struct ShapeCache ShapeCache;

enum { SHAPE_CREDIT = 512 };

/* Text fields of symbols go into columns of symbols. */
typedef enum { INPUT_LINES, INPUT_SPANS, INPUT_SYMBOLS } Input;

/* Matches the lines of one task. Rows start out null, so a match stores only the fields it has. */
typedef struct {
    const Rule *rule;
    Target targets[MAX_FIELDS + 1];
    int32_t *names;
    int credit; /* runs out if too few lines are shaped like an earlier one: see shape.h */
    ShapeCache *shapes;
    uint64_t key; /* there */
} Matcher;

/* Stores the match in `row`, if there is one. An ignored alternative has no fields. `line` is
 * padded, and has no blanks around it. */
void match_into(Matcher *matcher, Text line, Symbol by, size_t row);

/* For a task of about so many lines: few do not pay for a cache of their shapes. The caller sets
 * `targets` and `names`. */
void matcher_begin(Matcher *matcher, const Rule *rule, size_t lines, Input input);

void store_captures(const Target *targets, const Match *match, size_t row);

/* Makes rows null, if the column can hold nulls. */
static inline void clear_cells(const Target *target, size_t start, size_t count) {
    if (target->narrow) {
        int32_t *cells = (int32_t *)target->cells + start;
        for (size_t i = 0; i < count; i++) {
            cells[i] = NARROW_NULL;
        }
    } else if (target->nulls) {
        memset((int64_t *)target->cells + start, 0, count * sizeof(int64_t));
        memset(target->nulls + start, 1, count);
    }
}

static inline void store_cell(const Target *target, size_t row, int64_t cell) {
    if (target->narrow) {
        ((int32_t *)target->cells)[row] = (int32_t)cell;
        return;
    }
    ((int64_t *)target->cells)[row] = cell;
    if (target->nulls) {
        target->nulls[row] = 0;
    }
}

static inline void store_text(const Target *target, size_t row, Text text) {
    store_cell(target, row,
               target->narrow ? symbol_intern_padded(text)
                              : span_cell((size_t)(text.data - target->base), text.length));
}

#endif
