#include <inttypes.h>
#include <stdio.h>

#include <math.h>
#include <stdlib.h>

#include "decoder.h"

void print_integer(Buffer *buffer, uint64_t value, const BitStep *step) {
    if (step->base == 10) {
        cell_append(buffer, step->is_signed ? TYPE_INT : TYPE_UINT, NULL, (int64_t)value);
        return;
    }
    unsigned digit_bits = (unsigned)__builtin_ctz(step->base);
    size_t digits = divide_up(step->amount, digit_bits);
    value &= digits * digit_bits < 64 ? ((uint64_t)1 << digits * digit_bits) - 1 : UINT64_MAX;
    while (step->base != 2 && digits > 1 && !(value >> (digits - 1) * digit_bits)) {
        digits--;
    }
    buffer_add(buffer, step->base == 16 ? TEXT("0x") : step->base == 8 ? TEXT("0") : TEXT("0b"));
    char *room = buffer_room(buffer, digits);
    for (size_t i = digits; i-- > 0; value >>= digit_bits) {
        room[i] = "0123456789ABCDEF"[value & (step->base - 1U)];
    }
    buffer->length += digits;
}

void print_float(Buffer *buffer, double value, bool is_single) {
    enum { ROOM = 32, FEWEST_DIGITS = 6, MOST_DIGITS = 17 };
    char *room = buffer_room(buffer, ROOM);
    int length = 0;
    for (int digits = FEWEST_DIGITS; digits <= MOST_DIGITS; digits++) {
        length = snprintf(room, ROOM, "%.*g", digits, value);
        if (isnan(value) || value == (is_single ? strtof(room, NULL) : strtod(room, NULL))) {
            break;
        }
    }
    buffer->length += (size_t)length;
}

static void print_escape(Buffer *buffer, char byte) {
    enum { ROOM = 8 };
    static const char escaped[] = "\\'\"?\a\b\033\f\n\r\t\v";
    static const char letters[] = "\\'\"?abefnrtv";
    const char *found = memchr(escaped, byte, sizeof escaped - 1);
    char *room = buffer_room(buffer, ROOM);
    int length = found ? snprintf(room, ROOM, "\\%c", letters[found - escaped])
                       : snprintf(room, ROOM, "\\x%02x", (uint8_t)byte);
    buffer->length += (size_t)length;
}

static inline bool needs_escape(char byte) {
    return (uint8_t)byte < ' ' || byte == 0x7f || byte == '\\' || byte == '\'' || byte == '"' ||
           byte == '?';
}

void print_string(Buffer *buffer, Text text) {
    const char *end = text.data + text.length;
    buffer_add_byte(buffer, '"');
    for (const char *at = text.data; at < end;) {
        const char *plain = at;
        while (at < end && !needs_escape(*at)) {
            at++;
        }
        buffer_add(buffer, text_between(plain, at));
        if (at < end) {
            print_escape(buffer, *at++);
        }
    }
    buffer_add_byte(buffer, '"');
}
