/* The tokens of JSON as programs really write it. Any bytes may stand in a string, an unknown
 * escape stays as it is, any bare word is a value, and a comma may come before a closing bracket.
 *
 * All text is padded. Each reader takes the place to read, and gives the place after the token, or
 * NULL with the cause in the cursor. */
#ifndef LUTRA_JSON_H
#define LUTRA_JSON_H

#include "lutra/simd.h"

enum { MAX_JSON_DEPTH = 1000 };

/* Why an element of JSON, or a record of CSV, cannot be read. */
typedef enum {
    FLAW_SYNTAX,
    FLAW_CUT, /* the text ends inside it */
    FLAW_DEPTH,
    FLAW_LENGTH, /* no cell could hold it */
    FLAW_VALUE,  /* a value is not of its column's type */
    FLAW_CELLS,  /* a record has too many or too few */
} Flaw;

typedef struct {
    const char *end;
    Flaw flaw;
    const char *flawed; /* where that was seen */
} Cursor;

static inline const char *flawed(Cursor *cursor, const char *at, Flaw flaw) {
    cursor->flaw = at < cursor->end ? flaw : FLAW_CUT;
    cursor->flawed = at < cursor->end ? at : cursor->end;
    return NULL;
}

typedef struct {
    Text text; /* without its quotes */
    bool is_quoted, has_escapes;
} Value;

INLINE bool is_json_space(char byte) {
    const uint64_t spaces = 1ULL << ' ' | 1ULL << '\n' | 1ULL << '\r' | 1ULL << '\t';
    return (unsigned char)byte <= ' ' && (spaces >> byte & 1);
}

/* Never fails. */
INLINE const char *json_skip_space(const char *at, const char *end) {
    while (at < end && is_json_space(*at)) {
        at++;
    }
    return at;
}

/* A run of NUL bytes is a hole in the file, which may have joined the halves of two strings. */
INLINE bool starts_hole(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word == 0;
}

/* From the opening quote. */
INLINE const char *json_read_string(Cursor *cursor, const char *at, Value *value) {
    const char *first = ++at;
    bool has_escapes = false;
    while (at < cursor->end && !starts_hole(at)) {
        unsigned stops = bytes_equal(at, '"') | bytes_equal(at, '\\');
        if (!stops) {
            at += 16;
            continue;
        }
        at += __builtin_ctz(stops);
        if (*at == '"' && at < cursor->end) {
            *value = (Value){text_between(first, at), true, has_escapes};
            return at + 1;
        }
        has_escapes = true;
        at += 2;
    }
    return flawed(cursor, at, FLAW_SYNTAX);
}

/* A number, or any other word. It may be empty or hold blanks, and it never fails. */
INLINE const char *json_read_word(const Cursor *cursor, const char *at, Value *value) {
    const char *first = at;
    for (; at < cursor->end; at += 16) {
        unsigned stops = bytes_equal(at, ',') | bytes_equal(at, '"') | bytes_equal(at, '\n') |
                         bytes_equal(at, 0) | json_bracket_bits(at);
        if (stops) {
            at += __builtin_ctz(stops);
            break;
        }
    }
    at = at < cursor->end ? at : cursor->end;
    const char *last = at;
    while (last > first && is_json_space(last[-1])) {
        last--;
    }
    *value = (Value){text_between(first, last), false, false};
    return at;
}

/* From the opening bracket of an object or array that lies inside `depth` others. Only its brackets
 * and the ends of its strings are checked. */
const char *json_skip_nested(Cursor *cursor, const char *at, size_t depth);

INLINE const char *json_read_value(Cursor *cursor, const char *at, size_t depth, Value *value) {
    if (at >= cursor->end) {
        return flawed(cursor, at, FLAW_CUT);
    }
    if (*at == '"') {
        return json_read_string(cursor, at, value);
    }
    if (*at != '{' && *at != '[') {
        return json_read_word(cursor, at, value);
    }
    const char *after = json_skip_nested(cursor, at, depth);
    *value = (Value){text_between(at, after ? after : at), false, false};
    return after;
}

/* A member's key and its colon. Gives where the value starts. */
INLINE const char *json_read_key(Cursor *cursor, const char *at, Value *key) {
    if (at >= cursor->end || *at != '"') {
        return flawed(cursor, at, FLAW_SYNTAX);
    }
    at = json_read_string(cursor, at, key);
    if (!at) {
        return NULL;
    }
    at = json_skip_space(at, cursor->end);
    if (at >= cursor->end || *at != ':') {
        return flawed(cursor, at, FLAW_SYNTAX);
    }
    return json_skip_space(at + 1, cursor->end);
}

/* After a value. Gives where the next one starts, or else the `closer`. */
INLINE const char *json_read_comma(Cursor *cursor, const char *at, char closer) {
    at = json_skip_space(at, cursor->end);
    if (at < cursor->end && *at == ',') {
        return json_skip_space(at + 1, cursor->end);
    }
    return at < cursor->end && *at == closer ? at : flawed(cursor, at, FLAW_SYNTAX);
}

/* Adds what a string's text stands for. Half of a surrogate pair becomes U+FFFD. */
void json_unescape(Text text, Buffer *buffer);

#endif
