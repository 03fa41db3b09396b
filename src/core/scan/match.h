/* Matching one line against a rule. */
#ifndef LUTRA_MATCH_H
#define LUTRA_MATCH_H

#include "lutra/rule.h"

typedef union {
    int64_t cell;
    Text text;
} Capture;

typedef struct {
    uint64_t present; /* a bit for each field */
    Capture captures[MAX_FIELDS + 1];
} Match;

/* `line` is padded, and has no blanks around it. NULL when no alternative matches, or when trying
 * takes more steps than the line's budget. */
const Alternative *match_line(const Rule *rule, Text line, Symbol by, Match *match);

/* Fills the step's fields and returns `end`, or declines with NULL. */
const char *read_sched_switch(const Step *step, const char *at, const char *end, Match *match);

#endif
