/* Cutting text into key-value pairs. */
#include "../token.h"
#include "lutra/fields.h"

static inline bool opens(char byte) {
    return byte == '(' || byte == '[' || byte == '{';
}

/* Brackets, in ASCII: ( and ) differ in the last bit, and [ ] from { } in the sixth. */
static inline unsigned bracket_bits(const char *at) {
    simde__m128i block = simde_mm_loadu_si128((const void *)at);
    simde__m128i lower = simde_mm_or_si128(block, simde_mm_set1_epi8(0x20));
    simde__m128i round = simde_mm_cmpeq_epi8(simde_mm_or_si128(block, simde_mm_set1_epi8(1)),
                                             simde_mm_set1_epi8(')'));
    simde__m128i others = simde_mm_or_si128(simde_mm_cmpeq_epi8(lower, simde_mm_set1_epi8('{')),
                                            simde_mm_cmpeq_epi8(lower, simde_mm_set1_epi8('}')));
    return (unsigned)simde_mm_movemask_epi8(simde_mm_or_si128(round, others));
}

/* After the quote that closes the one at `at`, or NULL. */
static const char *skip_quoted(const char *at, const char *end) {
    char quote = *at++;
    for (; at < end && *at != quote; at++) {
        at += *at == '\\';
    }
    return at < end ? at + 1 : NULL;
}

const char *skip_brackets(const char *at, const char *end, char quote) {
    for (size_t depth = 0; at && at < end;) {
        unsigned found = bracket_bits(at) | (quote ? bytes_equal(at, quote) : 0);
        at += found ? __builtin_ctz(found) : 16;
        if (!found || at >= end) {
            continue;
        }
        if (*at == quote) {
            at = skip_quoted(at, end);
        } else if (opens(*at++)) {
            depth++;
        } else if (--depth == 0) {
            return at;
        }
    }
    return NULL;
}

Text pairs_in(const Syntax *syntax, Text text) {
    const char *end = text.data + text.length;
    if (syntax->brackets && text.length >= 2 && opens(text.data[0])) {
        text.data++;
        end--;
    }
    while (end > text.data && is_blank(end[-1])) {
        end--;
    }
    return text_between(skip_blanks(text.data, end), end);
}

/* Letters, digits, "_" and ".", taken 16 at a time. */
static inline const char *skip_word(const char *at, const char *end) {
    for (unsigned length = 16; length == 16 && at < end; at += length) {
        length = (unsigned)__builtin_ctz(
            ~(alphanumeric_bits(at) | bytes_equal(at, '_') | bytes_equal(at, '.')));
    }
    return at < end ? at : end;
}

/* Past an index such as "[12]", or `at` if none is there. */
static inline const char *skip_index(const char *at, const char *end) {
    if (at == end || *at != '[') {
        return at;
    }
    const char *stop = skip_word(at + 1, end);
    return stop > at + 1 && stop < end && *stop == ']' ? stop + 1 : at;
}

/* A key is a word, which may go on after indexes, as in "rows[0].size". */
static inline const char *skip_key(const char *at, const char *end) {
    const char *stop = skip_word(at, end);
    for (const char *next; stop > at && (next = skip_index(stop, end)) > stop;) {
        stop = skip_word(next, end);
    }
    return stop;
}

/* Where the value starts, if a key and the sign are at `at`. */
static inline const char *after_sign(const Syntax *syntax, const char *at, const char *end) {
    const char *stop = skip_key(at, end);
    return stop > at ? read_literal(stop, end, syntax->sign) : NULL;
}

/* The first separator from `at` on that a pair follows, or `end`. */
static inline const char *next_separator(const Syntax *syntax, const char *at, const char *end) {
    for (; (at = find_byte(at, end, syntax->separator.data[0])) < end; at++) {
        const char *key = read_literal(at, end, syntax->separator);
        if (key && after_sign(syntax, key, end)) {
            break;
        }
    }
    return at;
}

/* Some writers put the separator after the last pair too. */
static inline const char *before_last_separator(const Syntax *syntax, const char *start,
                                                const char *end) {
    return end > start && end[-1] == syntax->separator.data[0] ? end - 1 : end;
}

bool next_pair(const Syntax *syntax, Text *rest, Pair *pair) {
    const char *at = rest->data;
    const char *end = at + rest->length;
    const char *value = NULL;
    while (at < end && !(value = after_sign(syntax, at, end))) {
        at = next_separator(syntax, at, end);
        at += at < end ? syntax->separator.length : 0;
    }
    if (!value) {
        return false;
    }
    pair->key = text_between(at, value - syntax->sign.length);
    const char *stop = value;
    if (pair->key.length == syntax->last.length && read_literal(at, end, syntax->last)) {
        stop = NULL;
    } else if (value < end && syntax->quote && *value == syntax->quote) {
        stop = skip_quoted(value, end);
    } else if (value < end && syntax->brackets && opens(*value)) {
        stop = skip_brackets(value, end, syntax->quote);
    }
    stop = stop ? next_separator(syntax, stop, end) : end;
    pair->value =
        text_between(value, stop < end ? stop : before_last_separator(syntax, value, end));
    *rest = text_between(stop < end ? stop + syntax->separator.length : end, end);
    return true;
}

/* Takes what follows a backslash. */
static char unescaped(const char **at, const char *end) {
    static const char letters[] = "abefnrtv";
    char byte = *(*at)++;
    if (byte == 'x' && end - *at >= 2 && hex_digit((*at)[0]) >= 0 && hex_digit((*at)[1]) >= 0) {
        *at += 2;
        return (char)(hex_digit((*at)[-2]) * 16 + hex_digit((*at)[-1]));
    }
    const char *letter = byte ? strchr(letters, byte) : NULL;
    return (char)(letter ? "\a\b\033\f\n\r\t\v"[letter - letters] : byte);
}

Text unquoted(const Syntax *syntax, Text value, Buffer *scratch) {
    if (!syntax->quote || value.length < 2 || value.data[0] != syntax->quote ||
        value.data[value.length - 1] != syntax->quote) {
        return value;
    }
    const char *at = value.data + 1;
    const char *end = value.data + value.length - 1;
    if (find_byte(at, end, '\\') == end) {
        return text_between(at, end);
    }
    scratch->length = 0;
    while (at < end) {
        char byte = *at++;
        buffer_add_byte(scratch, (char)(byte == '\\' && at < end ? unescaped(&at, end) : byte));
    }
    memset(buffer_room(scratch, TEXT_PADDING), 0, TEXT_PADDING);
    return buffer_text(scratch);
}
