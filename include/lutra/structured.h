/* Typed columns from JSON and from CSV, on all cores. No result depends on the number of threads.
 */
#ifndef LUTRA_STRUCTURED_H
#define LUTRA_STRUCTURED_H

#include "lutra/items.h"
#include "lutra/json.h"

enum { MAX_SCHEMA_ENTRIES = 64, MAX_NULL_WORDS = 16 };

/* How a value is read. A number may be in quotes, and no time passes through a double. */
typedef enum {
    VALUE_NAME,
    VALUE_TEXT,    /* the same as spans; but if any value has an escape, the column is of symbols */
    VALUE_WRITTEN, /* a span, with any quotes and escapes */
    VALUE_ID,
    VALUE_INT,
    VALUE_UINT,
    VALUE_FLOAT,
    VALUE_BOOL,    /* as the integer 0 or 1 */
    VALUE_DECIMAL, /* times 10^`scale`, with halves rounded away from zero */
    VALUE_ISO8601,
} ValueKind;

typedef struct {
    ValueKind kind;
    int scale;
} ColumnSpec;

/* Where a column's value lies. Of several, the last in the text counts. */
typedef struct {
    Text path;   /* in JSON: keys with dots between, or nothing for the whole value; padded */
    size_t cell; /* in CSV: from 0 */
    size_t column;
} SchemaKey;

typedef enum { JSON_LINES, JSON_ARRAY, CSV_RECORDS } Encoding;

typedef struct {
    Encoding encoding;
    ColumnSpec columns[MAX_SCHEMA_ENTRIES];
    SchemaKey keys[MAX_SCHEMA_ENTRIES];
    size_t column_count, key_count;
    uint64_t required;               /* a bit for each column without which an element is ignored */
    char separator;                  /* of CSV */
    size_t cell_count;               /* in each record */
    Text header;                     /* a line that is ignored wherever it comes */
    Text null_words[MAX_NULL_WORDS]; /* a cell of CSV that is one of these is null */
    size_t null_word_count;
} Schema;

typedef struct {
    Range bytes;
    Flaw flaw;
    size_t flawed; /* the offset at which that was seen */
    size_t column; /* of FLAW_VALUE */
} Damage;

/* Every element is used, ignored or rejected, and so is a blank line between lines. */
typedef struct {
    size_t used, ignored, rejected;
    Damage first, last; /* of those rejected */
    bool is_closed;     /* an array's closing bracket was met */
    size_t end;         /* after that bracket, or else the end of the range */
} ElementTally;

/* A row for each object, or record, of a range. That of an array starts after the opening bracket.
 * One that cannot be read is rejected, and reading goes on at the next. `columns` gets one for each
 * column of the schema, and then the elements' spans. The caller must throw them away if work was
 * cancelled. */
bool structured_scan(const Schema *schema, Source *source, Range range, Column *columns,
                     ElementTally *tally, Error *error);

/* A row for each row of a text or symbol column. What is absent or unreadable is null. */
void structured_apply(const Schema *schema, const Column *texts, Column *columns);

/* An item for each element of the array, or each value of the object, that a cell holds. `keys` has
 * the names of an object's members. */
bool json_explode(const Column *texts, Items *items, Column *keys, Error *error);

/* Reads one cell of CSV, and gives the place of the separator or line ending after it, or NULL. */
const char *csv_read_cell(Cursor *cursor, const char *at, char separator, Value *value);
/* Adds what a quoted cell's text stands for. Each line in it ends in LF. */
void csv_unescape(Text text, Buffer *buffer);

#endif
