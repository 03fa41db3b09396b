/* JSON as a program wrote it, written again as the standard wants it. */
#include "lutra/json.h"
#include "render.h"

static const char *skip_digit_run(const char *at, const char *end) {
    const char *first = at;
    while (at < end && *at >= '0' && *at <= '9') {
        at++;
    }
    return at > first ? at : NULL;
}

static bool is_standard_number(Text word) {
    const char *end = word.data + word.length;
    const char *at = word.data + (word.length > 0 && word.data[0] == '-');
    at = at < end && *at == '0' ? at + 1 : skip_digit_run(at, end);
    if (at && at < end && *at == '.') {
        at = skip_digit_run(at + 1, end);
    }
    if (at && at < end && (*at | 0x20) == 'e') {
        at = skip_digit_run(at + 1 + (end - at > 1 && (at[1] == '+' || at[1] == '-')), end);
    }
    return at == end;
}

static bool is_standard_word(Text word) {
    return is_standard_number(word) || !text_compare(word, TEXT("true")) ||
           !text_compare(word, TEXT("false")) || !text_compare(word, TEXT("null"));
}

/* Any other bare word becomes a string. */
static void write_scalar(Buffer *buffer, Value value) {
    if (value.has_escapes) {
        Buffer plain = {0};
        json_unescape(value.text, &plain);
        write_escaped(buffer, buffer_text(&plain), ESCAPE_JSON);
        buffer_free(&plain);
    } else if (!value.is_quoted && value.text.length == 0) {
        buffer_add(buffer, TEXT("null"));
    } else {
        bool is_bare = !value.is_quoted && is_standard_word(value.text);
        write_escaped(buffer, value.text, is_bare ? ESCAPE_NONE : ESCAPE_JSON);
    }
}

static const char *write_key(Buffer *buffer, Cursor *cursor, const char *at) {
    Value key;
    at = json_read_key(cursor, at, &key);
    if (at) {
        write_scalar(buffer, key);
        buffer_add_byte(buffer, ':');
    }
    return at;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_JSON_DEPTH */
static const char *write_value(Buffer *buffer, Cursor *cursor, const char *at, size_t depth) {
    if (at == cursor->end || (*at != '{' && *at != '[')) {
        Value value;
        at = json_read_value(cursor, at, depth, &value);
        if (at) {
            write_scalar(buffer, value);
        }
        return at;
    }
    char closer = *at == '{' ? '}' : ']';
    buffer_add_byte(buffer, *at);
    at = depth < MAX_JSON_DEPTH ? json_skip_space(at + 1, cursor->end) : NULL;
    for (Text comma = TEXT(""); at && (at == cursor->end || *at != closer); comma = TEXT(",")) {
        buffer_add(buffer, comma);
        at = closer == '}' ? write_key(buffer, cursor, at) : at;
        at = at ? write_value(buffer, cursor, at, depth + 1) : NULL;
        at = at ? json_read_comma(cursor, at, closer) : NULL;
    }
    buffer_add_byte(buffer, closer);
    return at ? at + 1 : NULL;
}

void write_json_object(Buffer *buffer, Text text) {
    size_t length = buffer->length;
    Cursor cursor = {.end = text.data + text.length};
    const char *at = json_skip_space(text.data, cursor.end);
    at = at < cursor.end && *at == '{' ? write_value(buffer, &cursor, at, 0) : NULL;
    if (!at || json_skip_space(at, cursor.end) < cursor.end) {
        buffer->length = length;
        buffer_add(buffer, TEXT("{\"text\":"));
        write_escaped(buffer, text, ESCAPE_JSON);
        buffer_add_byte(buffer, '}');
    }
}
