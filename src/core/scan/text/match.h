/* Matching one line against a rule. */
#ifndef LUTRA_MATCH_H
#define LUTRA_MATCH_H

#include "../calendar.h"
#include "../token.h"
#include "lutra/rule.h"

/* What one step read. */
typedef struct {
    Text text;
    int64_t cell;  /* of a number */
    uint8_t field; /* or NO_FIELD */
    uint8_t step;  /* its place in the alternative */
} Capture;

typedef struct {
    size_t count;
    bool fragile; /* a number's size, or the budget, had a part in the outcome */
    Capture captures[MAX_STEPS + SCHED_SWITCH_FIELDS];
} Match;

/* `line` is padded, and has no blanks around it. NULL when no alternative matches, or when trying
 * takes more steps than the line's budget. */
const Alternative *match_line(const Rule *rule, Text line, Symbol by, Match *match);

/* Fills the seven captures and returns `end`, or declines with NULL. */
const char *read_sched_switch(const Step *step, const char *at, const char *end, Capture *captures);

/* Whether one of the numbers in those captures has so many digits that others might not fit. */
bool has_long_number(const Capture *captures);

static inline bool reads_number(const Step *step) {
    return step->kind >= STEP_ID && step->kind <= STEP_DECIMAL;
}

INLINE const char *read_number(const Step *step, const char *at, const char *end, int64_t *cell) {
    if (step->kind == STEP_ID || step->kind == STEP_UINT) {
        return read_uint(at, end, step->kind == STEP_ID ? INT32_MAX : UINT64_MAX, cell);
    }
    if (step->kind == STEP_DECIMAL) {
        return read_decimal(at, end, step->scale, step->least, cell);
    }
    if (step->kind == STEP_ISO8601) {
        return read_iso8601(at, end, !(step->bytes[','] & BYTE_FOLLOWS), cell);
    }
    return step->kind == STEP_INT     ? read_int(at, end, cell)
           : step->kind == STEP_HEX   ? read_hex(at, end, cell)
           : step->kind == STEP_CLOCK ? read_clock(at, end, cell)
                                      : read_float(at, end, cell);
}

#endif
