/* What the readers of JSON and CSV share: one thread's state, and making rows of the values found.
 */
#ifndef LUTRA_READING_H
#define LUTRA_READING_H

#include "../chunk_buffer.h"
#include "lutra/structured.h"

typedef struct Dialect Dialect;

typedef struct {
    const Schema *schema;
    const Dialect *dialect;
    const char *data;        /* of the source, if there is one */
    const char *start, *end; /* of all that is scanned */
    Cursor cursor;           /* in the element at hand */
    uint64_t found;          /* a bit for each column that has a value there */
    Value values[MAX_SCHEMA_ENTRIES];
    size_t unreadable;          /* the column of FLAW_VALUE */
    uint64_t escaped;           /* a bit for each column of spans in which any is marked */
    uint64_t keys_by_byte[256]; /* a bit for each key whose path starts with the byte */
    Buffer scratch;
    /* Of a scan. */
    ChunkBuffer buffer; /* with a last column for the elements' spans */
    ElementTally tally;
    int64_t budget; /* bytes that attempts which fail may still read */
} Reading;

struct Dialect {
    /* The first place from `at` up to `stop` where an element seems to start, or NULL. */
    const char *(*guess)(Reading *reading, const char *at, const char *stop);
    /* Accounts for what starts at a place, and gives the start of what comes next. */
    const char *(*take)(Reading *reading, const char *at);
    /* Finds the values in a text that is one element. */
    bool (*find)(Reading *reading, Text text);
    void (*unescape)(Text text, Buffer *buffer);
};

extern const Dialect json_lines, json_array, csv_records;

/* End with reading_free. */
void reading_begin(Reading *reading, const Schema *schema, const Source *source);
void reading_free(Reading *reading);

/* Before the first attempt to read an element that starts at a place. */
static inline void begin_element(Reading *reading, const char *at) {
    reading->cursor.end = at + min_size((size_t)(reading->end - at), MAX_TEXT_LENGTH);
    reading->found = 0;
}

/* Padded, and valid until the next call. */
Text plain_text(Reading *reading, Value value);

/* Writes the values that were found into a row that is null. False if any is unreadable; the others
 * are written even so. */
bool store_values(Reading *reading, const Target *targets, size_t row);

/* Makes symbols of each column of spans in which `escaped` says that some are marked. */
void undo_escapes(const Schema *schema, uint64_t escaped, Column *columns);

/* Uses, ignores or rejects an element whose values have been found. */
void add_element(Reading *reading, Text element);

/* Rejects it, for the flaw in the cursor. */
void reject_element(Reading *reading, Text element);

/* Where to look for the next element, once the attempt at `start` has failed. That is just after
 * its start, as the flaw may have been seen inside later elements, until the budget is spent. So no
 * text can make a scan quadratic. */
const char *after_failure(Reading *reading, const char *start);

/* The start of the line after the one that holds `at`, or else the end. */
static inline const char *next_line(const Reading *reading, const char *at) {
    const char *newline = find_byte(at, reading->end, '\n');
    return newline + (newline < reading->end);
}

/* The same, unless a line starts at `at`. */
static inline const char *line_from(const Reading *reading, const char *at) {
    return at == reading->start ? at : next_line(reading, at - 1);
}

/* The line that holds `at`, from there on and without its ending. */
static inline Text rest_of_line(const Reading *reading, const char *at) {
    const char *last = find_byte(at, reading->end, '\n');
    while (last > at && last[-1] == '\r') {
        last--;
    }
    return text_between(at, last);
}

#endif
