/* Passing over nested JSON, a block of bytes at a time; and undoing a string's escapes. */
#include <utf8proc.h>

#include "../token.h"
#include "lutra/json.h"

enum { BLOCK = 32 };

/* A bit for each byte of a block. */
INLINE uint64_t block_bits(const char *at, char byte) {
    return bytes_equal(at, byte) | bytes_equal(at + 16, byte) << 16;
}

/* The bytes that follow a backslash. The bit past the block is for the next block's first. */
static uint64_t escaped_bits(uint64_t backslashes, uint64_t carried) {
    uint64_t escaped = carried;
    for (backslashes &= ~carried; backslashes; backslashes &= backslashes - 1) {
        uint64_t next = (backslashes & (0 - backslashes)) << 1;
        escaped |= next;
        backslashes &= ~next;
    }
    return escaped;
}

/* From each opening quote up to its closing one. */
INLINE uint32_t bits_between(uint32_t quotes) {
    for (unsigned shift = 1; shift < BLOCK; shift *= 2) {
        quotes ^= quotes << shift;
    }
    return quotes;
}

/* What one block leaves to the next. */
typedef struct {
    uint64_t escaped;
    uint32_t in_string; /* all ones, or none */
    uint32_t after_string;
} Carry;

/* The brackets outside strings, and any byte that cannot follow the string that ends before it.
 * That shows a stray quote at the next key, before the insides and outsides of strings can swap for
 * long.
 */
INLINE uint32_t bits_of_note(const char *at, Carry *carry) {
    uint64_t backslashes = block_bits(at, '\\');
    uint64_t escaped = backslashes ? escaped_bits(backslashes, carry->escaped) : carry->escaped;
    uint32_t quotes = (uint32_t)(block_bits(at, '"') & ~escaped);
    uint32_t inside = bits_between(quotes) ^ carry->in_string;
    uint32_t closing = quotes & ~inside;
    uint32_t after_string = closing << 1 | carry->after_string;
    uint32_t separators = (uint32_t)(block_bits(at, ',') | block_bits(at, ':')) |
                          bytes_up_to(at, ' ') | bytes_up_to(at + 16, ' ') << 16;
    uint32_t brackets = json_bracket_bits(at) | json_bracket_bits(at + 16) << 16;
    *carry = (Carry){escaped >> BLOCK, 0 - (inside >> (BLOCK - 1)), closing >> (BLOCK - 1)};
    return (brackets & ~inside) | (after_string & ~separators);
}

/* An object that stands where no value can shows that the one before it was cut short. */
static inline bool is_in_place(const char *brace, char closer) {
    while (is_json_space(brace[-1])) {
        brace--;
    }
    return closer == '}' ? brace[-1] == ':' : brace[-1] == ',' || brace[-1] == '[';
}

VECTORISED_PUBLIC const char *json_skip_nested(Cursor *cursor, const char *at, size_t depth) {
    char closers[MAX_JSON_DEPTH];
    size_t open = 0;
    Carry carry = {0};
    for (; at < cursor->end && !starts_hole(at); at += BLOCK) {
        for (uint32_t bits = bits_of_note(at, &carry); bits; bits &= bits - 1) {
            const char *place = at + __builtin_ctz(bits);
            bool opens = *place == '[' ||
                         (*place == '{' && (open == 0 || is_in_place(place, closers[open - 1])));
            if (place >= cursor->end || (!opens && (open == 0 || *place != closers[open - 1]))) {
                return flawed(cursor, place, FLAW_SYNTAX);
            }
            if (opens && depth + open >= MAX_JSON_DEPTH) {
                return flawed(cursor, place, FLAW_DEPTH);
            }
            if (opens) {
                closers[open++] = *place == '[' ? ']' : '}';
            } else if (--open == 0) {
                return place + 1;
            }
        }
    }
    return flawed(cursor, at, FLAW_SYNTAX);
}

enum { CODE_UNIT_BYTES = 6, HIGH_HALF = 0xd800, LOW_HALF = 0xdc00, REPLACEMENT = 0xfffd };

/* The number of \uXXXX, or -1. */
static int code_unit_at(const char *at, const char *end) {
    if (end - at < CODE_UNIT_BYTES || at[0] != '\\' || at[1] != 'u') {
        return -1;
    }
    int unit = 0;
    for (int i = 2; i < CODE_UNIT_BYTES; i++) {
        int digit = hex_digit(at[i]);
        if (digit < 0) {
            return -1;
        }
        unit = 16 * unit + digit;
    }
    return unit;
}

static bool is_half(int unit, int half) {
    return unit >= half && unit < half + 0x400;
}

static const char *add_code_point(const char *at, const char *end, Buffer *buffer) {
    int code = code_unit_at(at, end);
    at += CODE_UNIT_BYTES;
    int next = code_unit_at(at, end);
    if (is_half(code, HIGH_HALF) && is_half(next, LOW_HALF)) {
        code = 0x10000 + ((code - HIGH_HALF) << 10) + (next - LOW_HALF);
        at += CODE_UNIT_BYTES;
    } else if (is_half(code, HIGH_HALF) || is_half(code, LOW_HALF)) {
        code = REPLACEMENT;
    }
    buffer->length += (size_t)utf8proc_encode_char(code, (uint8_t *)buffer_room(buffer, 4));
    return at;
}

static const char *add_escape(const char *at, const char *end, Buffer *buffer) {
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = end - at > 1 ? memchr(letters, at[1], sizeof letters - 1) : NULL;
    if (letter) {
        buffer_add_byte(buffer, meanings[letter - letters]);
        return at + 2;
    }
    if (code_unit_at(at, end) >= 0) {
        return add_code_point(at, end, buffer);
    }
    buffer_add_byte(buffer, '\\');
    return at + 1;
}

void json_unescape(Text text, Buffer *buffer) {
    const char *end = text.data + text.length;
    for (const char *at = text.data; at < end;) {
        const char *backslash = find_byte(at, end, '\\');
        buffer_add(buffer, text_between(at, backslash));
        at = backslash < end ? add_escape(backslash, end, buffer) : end;
    }
}
