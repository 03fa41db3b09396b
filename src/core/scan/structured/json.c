/* Finding the wanted members of JSON objects, which stand in an array or one after the other. */
#include "../token.h"
#include "reading.h"

/* The keys that lead into an object. Their paths all start with the same `passed` bytes. */
typedef struct {
    uint64_t keys;
    size_t passed, depth;
} Level;

/* What the paths make of one member. */
typedef struct {
    uint64_t columns; /* that take its value */
    uint64_t keys;    /* that lead further into it */
} Claim;

/* A path may take several of its parts at once, so a key that holds dots is found too. */
INLINE Claim claim_on(const Reading *reading, Level level, Text key) {
    Claim claim = {0};
    uint64_t keys = level.keys;
    keys &= level.passed == 0 ? reading->keys_by_byte[(uint8_t)key.data[0]] : UINT64_MAX;
    size_t stop = level.passed + key.length;
    for (keys = key.length > 0 ? keys : 0; keys; keys &= keys - 1) {
        const SchemaKey *wanted = &reading->schema->keys[__builtin_ctzll(keys)];
        Text path = wanted->path;
        if (path.length < stop ||
            !read_literal(path.data + level.passed, path.data + path.length, key)) {
            continue;
        }
        if (path.length == stop) {
            claim.columns |= (uint64_t)1 << wanted->column;
        } else if (path.data[stop] == '.') {
            claim.keys |= keys & (0 - keys);
        }
    }
    return claim;
}

INLINE void keep_value(Reading *reading, uint64_t columns, Value value) {
    bool is_null =
        !value.is_quoted &&
        (value.text.length == 0 || (value.text.length == 4 && !memcmp(value.text.data, "null", 4)));
    reading->found = is_null ? reading->found & ~columns : reading->found | columns;
    for (; columns; columns &= columns - 1) {
        reading->values[__builtin_ctzll(columns)] = value;
    }
}

static const char *read_object(Reading *reading, const char *at, Level level);

/* NOLINTBEGIN(misc-no-recursion): no deeper than the longest path */

/* An inner object that has a flaw is passed over like any other, if that can be done. */
INLINE const char *read_member(Reading *reading, const char *at, Level level) {
    Value key;
    Value value;
    at = json_read_key(&reading->cursor, at, &key);
    if (!at) {
        return NULL;
    }
    Text name = key.has_escapes ? plain_text(reading, key) : key.text;
    Claim claim = claim_on(reading, level, name);
    const char *after = NULL;
    if (claim.keys && at < reading->cursor.end && *at == '{') {
        Level inner = {claim.keys, level.passed + name.length + 1, level.depth + 1};
        after = read_object(reading, at, inner);
        value = (Value){text_between(at, after ? after : at), false, false};
    }
    after = after ? after : json_read_value(&reading->cursor, at, level.depth + 1, &value);
    if (after && claim.columns) {
        keep_value(reading, claim.columns, value);
    }
    return after;
}

/* From its opening brace. */
static const char *read_object(Reading *reading, const char *at, Level level) {
    Cursor *cursor = &reading->cursor;
    if (level.depth >= MAX_JSON_DEPTH) {
        return flawed(cursor, at, FLAW_DEPTH);
    }
    at = json_skip_space(at + 1, cursor->end);
    while (at && !(at < cursor->end && *at == '}')) {
        at = read_member(reading, at, level);
        at = at ? json_read_comma(cursor, at, '}') : NULL;
    }
    return at ? at + 1 : NULL;
}

/* NOLINTEND(misc-no-recursion) */

static const char *read_element(Reading *reading, const char *at) {
    begin_element(reading, at);
    if (at >= reading->end || *at != '{') {
        return flawed(&reading->cursor, at, FLAW_SYNTAX);
    }
    return read_object(reading, at, (Level){UINT64_MAX, 0, 0});
}

/* A stray quote before a brace ends an object early, and what is left of it then follows. */
static const char *read_listed(Reading *reading, const char *at) {
    const char *after = read_element(reading, at);
    const char *next = after;
    while (next && next < reading->end && is_blank(*next)) {
        next++;
    }
    bool is_followed = !next || next == reading->end || strchr(",]{\r\n", *next);
    return is_followed ? after : flawed(&reading->cursor, next, FLAW_SYNTAX);
}

static uint64_t columns_of_whole(const Schema *schema) {
    uint64_t columns = 0;
    for (size_t i = 0; i < schema->key_count; i++) {
        columns |= (uint64_t)(schema->keys[i].path.length == 0) << schema->keys[i].column;
    }
    return columns;
}

static bool find_in_value(Reading *reading, Text text) {
    const char *at = json_skip_space(text.data, reading->end);
    const char *after;
    Value whole;
    if (at < reading->end && *at == '{') {
        after = read_element(reading, at);
        whole = (Value){text_between(at, after ? after : at), false, false};
    } else {
        begin_element(reading, at);
        after = json_read_value(&reading->cursor, at, 0, &whole);
    }
    if (!after || json_skip_space(after, reading->end) < reading->end) {
        return false;
    }
    keep_value(reading, columns_of_whole(reading->schema), whole);
    return true;
}

/* Whether the object that was just read has the members that the scan is for. */
static bool is_wanted(const Reading *reading) {
    return reading->found && !(reading->schema->required & ~reading->found);
}

/* An object that has a key, and is neither a member's value nor the first of an inner array. */
static bool may_be_element(const Reading *reading, const char *brace) {
    const char *key = json_skip_space(brace + 1, reading->end);
    while (brace > reading->start && is_json_space(brace[-1])) {
        brace--;
    }
    bool is_inner = brace > reading->start && (brace[-1] == ':' || brace[-1] == '[');
    return key < reading->end && *key == '"' && !is_inner;
}

/* The first wanted object that starts before `stop`, or else `stop`. After damage, those on the way
 * that have flaws are rejected too. */
static const char *seek_element(Reading *reading, const char *at, const char *stop, bool rejects) {
    for (at = find_byte(at, stop, '{'); at < stop; at = find_byte(at, stop, '{')) {
        if (!may_be_element(reading, at)) {
            at++;
            continue;
        }
        const char *after = read_listed(reading, at);
        if (after && is_wanted(reading)) {
            return at;
        }
        if (!after && rejects) {
            reject_element(reading, text_between(at, reading->cursor.flawed));
        }
        at = after ? after : after_failure(reading, at);
    }
    return stop;
}

static const char *guess_in_array(Reading *reading, const char *at, const char *stop) {
    at = seek_element(reading, at, stop, false);
    return at < stop ? at : NULL;
}

static const char *skip_commas(const char *at, const char *end) {
    while (at < end && (*at == ',' || is_json_space(*at))) {
        at++;
    }
    return at;
}

static const char *take_from_array(Reading *reading, const char *at) {
    if (*at == ']') {
        reading->tally.is_closed = true;
        return at + 1;
    }
    if (*at == ',' || is_json_space(*at)) {
        return skip_commas(at, reading->end);
    }
    const char *after = read_listed(reading, at);
    if (after) {
        add_element(reading, text_between(at, after));
        return skip_commas(after, reading->end);
    }
    const char *last = reading->cursor.flawed + (reading->cursor.flawed < reading->end);
    reject_element(reading, text_between(at, last));
    return seek_element(reading, after_failure(reading, at), reading->end, true);
}

/* An object may take several lines, and those inside it are then indented. */
static const char *guess_in_lines(Reading *reading, const char *at, const char *stop) {
    at = line_from(reading, at);
    while (at < stop && *at != '{') {
        at = next_line(reading, at);
    }
    return at < stop ? at : NULL;
}

/* Past any blanks and commas, but not past the line's end. */
static const char *skip_in_line(const char *at, const char *end) {
    while (at < end && *at != '\n' && (*at == ',' || is_json_space(*at))) {
        at++;
    }
    return at;
}

static const char *take_from_lines(Reading *reading, const char *at) {
    const char *first = skip_in_line(at, reading->end);
    if (first == reading->end || *first == '\n') {
        reading->tally.ignored++;
        return next_line(reading, first);
    }
    const char *after = read_listed(reading, first);
    if (!after) {
        reject_element(reading, rest_of_line(reading, first));
        return line_from(reading, after_failure(reading, first));
    }
    add_element(reading, text_between(first, after));
    after = skip_in_line(after, reading->end);
    return after + (after < reading->end && *after == '\n');
}

const Dialect json_array = {guess_in_array, take_from_array, find_in_value, json_unescape};
const Dialect json_lines = {guess_in_lines, take_from_lines, find_in_value, json_unescape};
