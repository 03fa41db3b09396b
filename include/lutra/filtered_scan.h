/* A scan that matches every line and keeps few of them. What it keeps is matched further while the
 * line is in the cache, and the text's memory can be given back as it goes. */
#ifndef LUTRA_FILTERED_SCAN_H
#define LUTRA_FILTERED_SCAN_H

#include "lutra/rule.h"

enum { MAX_SIEVES = 32, MAX_FILTER_VALUES = 128, MAX_OUTLINE_KEYS = 4 };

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
    Sorting sortings[MAX_FILTER_VALUES];
    size_t sorting_count;
    Sieve sieves[MAX_SIEVES];
    size_t sieve_count;
    Outline outline;
    bool keeps_text; /* in memory, since it will soon be read again */
} ScanFilter;

/* For each sieve its kept fields, then the fields and names of its rule, and then its lines. After
 * those, all the fields, the names and the lines of the outline. */
size_t filter_column_count(const ScanFilter *filter);

/* The caller owns the columns. Lines are taken and counted as by rule_scan. */
bool rule_scan_filtered(const ScanFilter *filter, Source *source, const Range *ranges,
                        size_t range_count, Column *columns, Tally *tally, Error *error);

#endif
