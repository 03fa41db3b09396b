#include "lutra/typed.h"

#include <strings.h>

#include "../calendar.h"
#include "../token.h"
#include "lutra/digits.h"

/* A decimal number without its sign, as it is written. */
typedef struct {
    Text whole, fraction;
    int64_t exponent;
} Decimal;

static bool parse_decimal(const char *at, const char *end, Decimal *number) {
    enum { MOST_EXPONENT = 100000 };
    *number = (Decimal){.whole = text_between(at, skip_digits(at, end))};
    at += number->whole.length;
    if (at < end && *at == '.') {
        number->fraction = text_between(at + 1, skip_digits(at + 1, end));
        at += 1 + number->fraction.length;
    }
    if (at < end && (*at | 0x20) == 'e') {
        at = read_int(at + 1, end, &number->exponent);
    }
    return at == end && number->whole.length + number->fraction.length > 0 &&
           number->exponent >= -MOST_EXPONENT && number->exponent <= MOST_EXPONENT;
}

/* Counting from the first that is written. All the others are 0. */
static unsigned digit_at(const Decimal *number, int64_t place) {
    size_t index = (size_t)place;
    if (place < 0 || index >= number->whole.length + number->fraction.length) {
        return 0;
    }
    return (unsigned)(index < number->whole.length
                          ? number->whole.data[index]
                          : number->fraction.data[index - number->whole.length]) -
           '0';
}

/* Moves the point by `scale` places, and rounds there. `is_whole` says whether nothing was lost. */
static bool round_decimal(const Decimal *number, int scale, uint64_t *magnitude, bool *is_whole) {
    int64_t written = (int64_t)(number->whole.length + number->fraction.length);
    int64_t point = (int64_t)number->whole.length + number->exponent + scale;
    *magnitude = 0;
    for (int64_t place = 0; place < point && (place < written || *magnitude > 0); place++) {
        if (__builtin_mul_overflow(*magnitude, 10, magnitude) ||
            __builtin_add_overflow(*magnitude, digit_at(number, place), magnitude)) {
            return false;
        }
    }
    *is_whole = true;
    for (int64_t place = point < 0 ? 0 : point; place < written; place++) {
        *is_whole = *is_whole && digit_at(number, place) == 0;
    }
    return !__builtin_add_overflow(*magnitude, digit_at(number, point) >= 5, magnitude);
}

/* The usual case: digits, and no more decimals than the scale keeps. */
INLINE bool read_plain(const char *at, const char *end, int scale, uint64_t *magnitude) {
    uint64_t fraction = 0;
    at = read_digits(at, end, magnitude);
    ptrdiff_t decimals = at && at < end ? end - at - 1 : 0;
    if (!at || decimals > scale ||
        (at < end && (*at != '.' || read_digits(at + 1, end, &fraction) != end))) {
        return false;
    }
    fraction *= power_of_ten(scale - (int)decimals);
    return !__builtin_mul_overflow(*magnitude, power_of_ten(scale), magnitude) &&
           !__builtin_add_overflow(*magnitude, fraction, magnitude);
}

static bool read_unusual(ColumnSpec spec, const char *at, const char *end, uint64_t *magnitude) {
    if (end - at > 2 && at[0] == '0' && (at[1] | 0x20) == 'x') {
        return spec.kind != VALUE_DECIMAL && read_hex(at, end, (int64_t *)magnitude) == end;
    }
    Decimal number;
    bool is_whole;
    return parse_decimal(at, end, &number) &&
           round_decimal(&number, spec.scale, magnitude, &is_whole) &&
           (is_whole || spec.kind == VALUE_DECIMAL);
}

INLINE bool read_integer(ColumnSpec spec, const char *at, const char *end, int64_t *cell) {
    uint64_t magnitude = 0;
    const char *first = skip_sign(at, end);
    if (!read_plain(first, end, spec.scale, &magnitude) &&
        !read_unusual(spec, first, end, &magnitude)) {
        return false;
    }
    Int128 number = *at == '-' ? -(Int128)magnitude : (Int128)magnitude;
    *cell = (int64_t)number;
    if (spec.kind == VALUE_ID) {
        return number >= 0 && number <= INT32_MAX;
    }
    return int128_fits(spec.kind == VALUE_UINT ? TYPE_UINT : TYPE_INT, number);
}

/* In any case of letters. */
static bool is_word(Text text, const char *word) {
    return text.length == strlen(word) && !strncasecmp(text.data, word, text.length);
}

ReadOutcome read_typed(ColumnSpec spec, Text text, int64_t *cell) {
    text = trimmed(text);
    const char *end = text.data + text.length;
    bool is_read;
    if (text.length == 0 || (spec.kind == VALUE_FLOAT && is_word(text, "nan"))) {
        return READ_NULL;
    }
    switch (spec.kind) {
    case VALUE_FLOAT:
        is_read = read_float(text.data, end, cell) == end;
        break;
    case VALUE_BOOL:
        *cell = is_word(text, "true") || is_word(text, "1");
        is_read = *cell || is_word(text, "false") || is_word(text, "0");
        break;
    case VALUE_ISO8601:
        is_read = read_iso8601(text.data, end, true, cell) == end;
        break;
    default:
        is_read = read_integer(spec, text.data, end, cell);
    }
    return is_read ? READ_CELL : READ_NOTHING;
}

Column column_type_for(ColumnSpec spec, const Source *source) {
    static const Column column_types[] = {
        [VALUE_NAME] = {.type = TYPE_SYMBOL, .width = WIDTH_NARROW},
        [VALUE_TEXT] = {.type = TYPE_TEXT, .width = WIDTH_WIDE},
        [VALUE_WRITTEN] = {.type = TYPE_TEXT, .width = WIDTH_WIDE},
        [VALUE_ID] = {.type = TYPE_INT, .width = WIDTH_NARROW},
        [VALUE_INT] = {.type = TYPE_INT, .width = WIDTH_WIDE},
        [VALUE_UINT] = {.type = TYPE_UINT, .width = WIDTH_WIDE},
        [VALUE_FLOAT] = {.type = TYPE_FLOAT, .width = WIDTH_WIDE},
        [VALUE_BOOL] = {.type = TYPE_INT, .width = WIDTH_NARROW},
        [VALUE_DECIMAL] = {.type = TYPE_INT, .width = WIDTH_WIDE},
        [VALUE_ISO8601] = {.type = TYPE_INT, .width = WIDTH_WIDE},
    };
    Column column_type = column_types[spec.kind];
    return column_type.type == TYPE_TEXT && !source ? column_types[VALUE_NAME] : column_type;
}
