/* Records of CSV, as RFC 4180 has them. A quote inside a cell that is not quoted stands for itself.
 */
#include "../token.h"
#include "reading.h"

/* Whether only a line's ending, or nothing, comes next. */
static inline bool ends_line(const char *at, const char *end) {
    while (at < end && *at == '\r') {
        at++;
    }
    return at == end || *at == '\n';
}

/* The first of two bytes, or else the end. A NUL byte is a hole in the file, and stops it too. */
INLINE const char *find_either(const char *at, const char *end, char one, char other) {
    for (; at < end; at += 16) {
        unsigned found = bytes_equal(at, one) | bytes_equal(at, other) | bytes_equal(at, 0);
        if (found) {
            at += __builtin_ctz(found);
            break;
        }
    }
    return at < end ? at : end;
}

static const char *read_quoted(Cursor *cursor, const char *at, char separator, Value *value) {
    const char *end = cursor->end;
    const char *first = at + 1;
    bool has_escapes = false;
    for (at = find_either(first, end, '"', '\r'); at < end && *at;) {
        bool is_doubled = *at == '"' && end - at > 1 && at[1] == '"';
        if (*at == '"' && !is_doubled) {
            *value = (Value){text_between(first, at++), true, has_escapes};
            bool is_followed = ends_line(at, end) || *at == separator;
            return is_followed ? at : flawed(cursor, at, FLAW_SYNTAX);
        }
        has_escapes = true;
        at = find_either(at + 1 + is_doubled, end, '"', '\r');
    }
    return flawed(cursor, at, FLAW_SYNTAX);
}

const char *csv_read_cell(Cursor *cursor, const char *at, char separator, Value *value) {
    if (at < cursor->end && *at == '"') {
        return read_quoted(cursor, at, separator, value);
    }
    const char *stop = find_either(at, cursor->end, separator, '\n');
    if (stop < cursor->end && !*stop) {
        return flawed(cursor, stop, FLAW_SYNTAX);
    }
    bool is_last = stop == cursor->end || *stop == '\n';
    while (is_last && stop > at && stop[-1] == '\r') {
        stop--;
    }
    *value = (Value){text_between(at, stop), false, false};
    return stop;
}

void csv_unescape(Text text, Buffer *buffer) {
    const char *end = text.data + text.length;
    for (const char *at = text.data; at < end;) {
        const char *after = at + 1;
        while (*at == '\r' && after < end && *after == '\r') {
            after++;
        }
        if (*at != '\r' || after == end || *after != '\n') {
            buffer_add(buffer, text_between(at, after));
        }
        at = after + (*at == '"');
    }
}

/* Quotes make no difference, and nor do blanks around a word. */
static bool is_null(const Schema *schema, Text cell) {
    for (size_t i = 0; i < schema->null_word_count; i++) {
        if (text_compare(trimmed(cell), schema->null_words[i]) == 0) {
            return true;
        }
    }
    return cell.length == 0;
}

/* The keys are in the order of their cells. */
static const SchemaKey *keep_cell(Reading *reading, const SchemaKey *key, size_t cell,
                                  Value value) {
    const SchemaKey *end = reading->schema->keys + reading->schema->key_count;
    for (; key < end && key->cell == cell; key++) {
        if (!is_null(reading->schema, value.text)) {
            reading->values[key->column] = value;
            reading->found |= (uint64_t)1 << key->column;
        }
    }
    return key;
}

/* Gives the place of the record's line ending. `is_empty` says whether all its cells are. */
static const char *read_record(Reading *reading, const char *at, bool *is_empty) {
    const Schema *schema = reading->schema;
    const SchemaKey *key = schema->keys;
    Cursor *cursor = &reading->cursor;
    begin_element(reading, at);
    *is_empty = true;
    for (size_t count = 1;; count++, at++) {
        Value value;
        at = csv_read_cell(cursor, at, schema->separator, &value);
        if (!at || (at == cursor->end && at < reading->end)) {
            return at ? flawed(cursor, at, FLAW_CUT) : NULL;
        }
        key = keep_cell(reading, key, count - 1, value);
        *is_empty = *is_empty && value.text.length == 0;
        bool is_last = at == cursor->end || *at != schema->separator;
        if (is_last && (*is_empty || count == schema->cell_count)) {
            return at;
        }
        if (is_last || (count >= schema->cell_count && !*is_empty)) {
            return flawed(cursor, at, FLAW_CELLS);
        }
    }
}

static bool find_in_record(Reading *reading, Text text) {
    bool is_empty;
    const char *after = read_record(reading, text.data, &is_empty);
    return after && next_line(reading, after) == reading->end;
}

static const char *guess_record(Reading *reading, const char *at, const char *stop) {
    bool is_empty;
    at = line_from(reading, at);
    while (at < stop && !read_record(reading, at, &is_empty)) {
        at = line_from(reading, after_failure(reading, at));
    }
    return at < stop ? at : NULL;
}

static bool is_header(const Schema *schema, Text record) {
    return record.length == schema->header.length && text_compare(record, schema->header) == 0;
}

/* A record that has a flaw costs only its first line, since a stray quote may have joined it to
 * sound ones. */
static const char *take_record(Reading *reading, const char *at) {
    bool is_empty;
    const char *after = read_record(reading, at, &is_empty);
    if (!after && trimmed(rest_of_line(reading, at)).length == 0) {
        reading->tally.ignored++;
        return next_line(reading, at);
    }
    if (!after) {
        reject_element(reading, rest_of_line(reading, at));
        return line_from(reading, after_failure(reading, at));
    }
    if (is_empty || is_header(reading->schema, text_between(at, after))) {
        reading->tally.ignored++;
    } else {
        add_element(reading, text_between(at, after));
    }
    return next_line(reading, after);
}

const Dialect csv_records = {guess_record, take_record, find_in_record, csv_unescape};
