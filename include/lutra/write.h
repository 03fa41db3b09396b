/* Writing tables. Aligned text, CSV and JSON are all templates, which Lua puts together.
 * Integers are never passed through a float. */
#ifndef LUTRA_WRITE_H
#define LUTRA_WRITE_H

#include <stdio.h>

#include "lutra/column.h"

typedef enum {
    STYLE_PLAIN,   /* floats in the fewest digits that read back equal */
    STYLE_DECIMAL, /* divided by 10^`scale`, with `least` to `most` decimals; halves go to even */
    STYLE_HEX,
    STYLE_BINARY,   /* at least `least` digits, as for hex */
    STYLE_DURATION, /* nanoseconds, in the unit that suits them */
    STYLE_SIZE,     /* bytes, likewise */
    STYLE_BRIEF,    /* floats in six digits */
} Style;

typedef enum {
    ESCAPE_NONE,
    ESCAPE_JSON,        /* quoted; invalid UTF-8 becomes U+FFFD */
    ESCAPE_JSON_OBJECT, /* padded text that is one, made valid; any other as its member "text" */
    ESCAPE_CSV,         /* quoted where needed, and guarded against being taken for a formula */
    ESCAPE_CSV_EXACT,   /* not guarded */
    ESCAPE_HTML,
    ESCAPE_TERMINAL,
    ESCAPE_CSV_TERMINAL, /* control characters and invalid UTF-8 as \xNN */
    ESCAPE_HEXDUMP,      /* every byte as two hexadecimal digits */
    ESCAPE_BASE64,
    ESCAPE_UTF8, /* only what is invalid changes, to U+FFFD; not for a template */
} Escape;

/* A part of a template: `literal`, then a cell of `column` if there is one. Texts are borrowed,
 * and the literal is padded. */
typedef struct {
    Text literal;
    bool starts_item;
    const Column *column;
    Style style; /* for numbers */
    int scale, least, most;
    bool plus;     /* before a number above 0 */
    Text suffix;   /* after a number */
    Escape escape; /* for text */
    Text null;     /* in place of a null */
    int width;     /* in terminal cells; negative pads on the right */
    /* If set, text is pairs, to be written as a JSON object of strings. A layout has one syntax. */
    const struct Syntax *syntax;
    const Text *renames; /* each old key, then its new one */
    size_t rename_count;
    uint32_t field; /* set by layout_prepare; the same in parts that write one column alike */
} Part;

/* The items to write for a row. The first part starts one. */
typedef struct {
    Part *parts;
    size_t count;
} Template;

typedef struct {
    Template *templates;
    size_t template_count;
    const Column *choice; /* each row's template, from 1, or null for none; NULL for the first */
    size_t rows;
    Text between; /* items */
    bool trim;    /* drop the spaces that end a line */
} Layout;

/* Call once, when the rest is filled in. */
void layout_prepare(Layout *layout);

/* The cell, without the part's literal or padding. */
void write_cell(Buffer *buffer, const Part *part, size_t row);
void write_object(Buffer *buffer, Text text, const Part *part);
void write_escaped(Buffer *buffer, Text text, Escape escape);

/* Adds the text as one gzip stream. Fails if it has 2 GiB or more. */
bool write_gzip(Buffer *buffer, Text text, Error *error);

/* Terminal cells that UTF-8 text takes. */
size_t display_width(Text text);
/* That of the widest row. */
size_t layout_width(const Layout *layout);

/* Each row's items, as one symbol. */
Column layout_texts(const Layout *layout);

/* These fail when `file` does. What they wrote may still be in its buffer. */

bool write_layout(FILE *file, const Layout *layout, Error *error);

/* Copies the lines of the ranges, ending each with LF alone. The line that a row's `spans` cell
 * lies on is replaced by that row's items, each a line. Rows are in the order of their lines, and
 * several may share one. */
bool write_splice(FILE *file, const Source *source, const Range *ranges, size_t range_count,
                  const Column *spans, const Layout *layout, Error *error);

#endif
