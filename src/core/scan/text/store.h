/* Putting what a line matched into the columns of its row. */
#ifndef LUTRA_STORE_H
#define LUTRA_STORE_H

#include "../target.h"
#include "match.h"

typedef struct SignatureCache SignatureCache;

enum { SIGNATURE_CREDIT = 512 };

/* Text fields of symbols go into columns of symbols. */
typedef enum { INPUT_LINES, INPUT_SPANS, INPUT_SYMBOLS } Input;

/* Matches the lines of one task. Rows start out null, so a match stores only the fields it has. */
typedef struct {
    const Rule *rule;
    Target targets[MAX_FIELDS + 1];
    int32_t *names;
    int credit; /* runs out if too few lines have a known signature: see signature.h */
    SignatureCache *signatures;
    uint64_t key; /* there */
} Matcher;

/* Stores the match in `row`, if there is one. An ignored alternative has no fields. `line` is
 * padded, and has no blanks around it. */
void match_into(Matcher *matcher, Text line, Symbol by, size_t row);

/* For a task of about so many lines: few do not pay for a cache of their signatures. The caller
 * sets `targets` and `names`. */
void matcher_begin(Matcher *matcher, const Rule *rule, size_t lines, Input input);

void store_captures(const Target *targets, const Match *match, size_t row);

#endif
