/* Rules turn lines of text into columns. Lua parses the templates; the core gets their steps. */
#ifndef LUTRA_RULE_H
#define LUTRA_RULE_H

#include "lutra/column.h"

enum { MAX_FIELDS = 63, MAX_STEPS = 255, NO_FIELD = MAX_FIELDS };

typedef enum {
    STEP_LITERAL,
    STEP_BLANKS,       /* one or more, or the end of the line */
    STEP_MAYBE_BLANKS, /* any number */
    STEP_OPTION,       /* the next `span` steps, or else none of them */
    STEP_SHORTEST,     /* at least `least` bytes of the set: as few as let the rest match */
    STEP_RUN,          /* `least` to `most` bytes of the set: as many as there are */
    STEP_REST,
    STEP_BLOCK, /* from a bracket to the one that closes it, past any in double quotes */
    STEP_ID,    /* 0 to 2^31 - 1 */
    STEP_INT,   /* with an optional sign */
    STEP_UINT,
    STEP_HEX, /* with an optional 0x */
    STEP_FLOAT,
    STEP_CLOCK,        /* H:MM:SS and any decimals, as nanoseconds */
    STEP_ISO8601,      /* as nanoseconds since 1970; see calendar.h */
    STEP_DECIMAL,      /* times 10^`scale`, with at least `least` decimals */
    STEP_SCHED_SWITCH, /* the kernel's payload, into `fields`; see sched_switch.c */
    STEP_END,
} StepKind;

/* What a byte means to a step. */
enum {
    BYTE_IN_SET = 1,
    BYTE_STARTS = 2,  /* a match from this step on may start with it */
    BYTE_FOLLOWS = 4, /* what comes after this step may start with it */
    BYTE_SKIPS = 8,   /* what comes after this option may start with it */
};

enum { SCHED_SWITCH_FIELDS = 7, END_OF_LINE = 256, MANY_FOLLOWERS = -1 };

typedef struct {
    StepKind kind;
    uint8_t field; /* or NO_FIELD */
    uint8_t span, scale;
    uint8_t fields[SCHED_SWITCH_FIELDS];
    size_t least, most;
    Text literal; /* padded, and lives as long as the rule */
    /* The maker sets BYTE_IN_SET in `bytes`; rule_prepare sets the rest of it and of these. */
    uint8_t place;
    uint64_t then_word, then_mask; /* of a short literal that comes next */
    bool then_blanks;              /* come after that, or next */
    int only_follower; /* of STEP_SHORTEST: the one byte that can end it early, or END_OF_LINE */
    uint8_t bytes[END_OF_LINE + 1];
} Step;

typedef struct {
    Symbol name;
    Symbol when; /* tried only on rows whose `by` cell is this; 0 for all */
    bool ignore;
    Step *steps; /* the last is STEP_END */
    size_t step_count;
} Alternative;

typedef struct {
    Type type;
    Width width;
    bool nullable;
} Field;

/* Owns its alternatives and their steps, all from memory_alloc. */
typedef struct {
    Alternative *alternatives;
    size_t alternative_count;
    Field fields[MAX_FIELDS];
    size_t field_count;
    bool ignores_tabbed; /* a line that starts with a tab counts as blank */
    /* Set by rule_prepare. */
    uint32_t serial;
    size_t digit_blind; /* how many alternatives, from the first, treat all digits alike */
    uint64_t
        starting[END_OF_LINE + 1]; /* a bit for each alternative that may start with the byte */
} Rule;

/* Call once, when the steps are filled in. */
void rule_prepare(Rule *rule);
void rule_free(Rule *rule);

/* The caller owns the columns. */
typedef struct {
    Column fields[MAX_FIELDS];
    Column names; /* the alternative that matched */
    Column raw;   /* of a source's lines: each without its line ending */
} Matches;

/* Every line is used, ignored or rejected. Blank lines are ignored. */
typedef struct {
    size_t used, ignored, rejected;
    Range first_rejected;
} Tally;

/* A row for each used line. The end of a range ends a line. Blanks around a line are not matched.
 */
bool rule_scan(const Rule *rule, Source *source, const Range *ranges, size_t range_count,
               Matches *matches, Tally *tally, Error *error);

/* A row for each row of a text or symbol column, null where nothing matched. `by` holds symbols, or
 * is NULL. */
void rule_apply(const Rule *rule, const Column *texts, const Column *by, Matches *matches);

#endif
