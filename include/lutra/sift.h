/* A scan that matches every line and keeps few of them. What it keeps is matched further while the
 * line is in the cache, and the text's memory can be given back as it goes. */
#ifndef LUTRA_SIFT_H
#define LUTRA_SIFT_H

#include "lutra/rule.h"

enum { MAX_SIEVES = 32, MAX_SIFTED_VALUES = 128, MAX_OUTLINE_KEYS = 4 };

/* Fields are numbered as in their rule, and the name of the alternative comes after the last. */
typedef struct {
    uint8_t kept[MAX_FIELDS + 1];
    size_t kept_count;
    const Rule *rule; /* for the text field `matched`; or NULL */
    uint8_t matched;
} Sieve;

typedef struct {
    Symbol value;
    uint8_t sieve;
} Sorting;

/* A line is plain if its alternative is called `plain`, it lacks the field `odd`, and its field
 * `ascending` is no less than that of the line before. Of a chunk of plain lines, the outline has
 * the first and the last with each key. Of any other chunk it has all. */
typedef struct {
    Symbol plain;           /* 0 for any */
    uint8_t odd, ascending; /* or NO_FIELD */
    uint8_t keys[MAX_OUTLINE_KEYS];
    size_t key_count; /* 0 for no outline */
} Outline;

/* A line of the alternative `outline.plain` goes to the sieve that its symbol `by` is sorted to. */
typedef struct {
    const Rule *rule;
    uint8_t by;
    Sorting sortings[MAX_SIFTED_VALUES];
    size_t sorting_count;
    Sieve sieves[MAX_SIEVES];
    size_t sieve_count;
    Outline outline;
    bool keeps_text; /* in memory, since it will soon be read again */
} Sifting;

/* For each sieve its kept fields, then the fields and names of its rule, and then its lines. After
 * those, all the fields, the names and the lines of the outline. */
size_t sifted_column_count(const Sifting *sifting);

/* The caller owns the columns. Lines are taken and counted as by rule_scan. */
bool rule_sift(const Sifting *sifting, Source *source, const Range *ranges, size_t range_count,
               Column *columns, Tally *tally, Error *error);

#endif
