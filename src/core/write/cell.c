/* One cell as text. */
#include <math.h>

#include "render.h"

enum { NUMBER_ROOM = 400 }; /* the largest double has 309 digits */

static void write_fraction(Buffer *buffer, uint64_t value, int scale, int least) {
    char *at = buffer_room(buffer, NUMBER_ROOM);
    buffer->length += (size_t)(put_decimal(at, value, scale, least) - at);
}

/* `bits` to a digit. */
static void write_bits(Buffer *buffer, uint64_t value, int bits, int least) {
    char digits[64];
    char *end = digits + sizeof digits;
    char *at = end;
    do {
        *--at = "0123456789abcdef"[value & ((1U << bits) - 1)];
        value >>= bits;
    } while (value || (end - at < least && at > digits));
    buffer_add(buffer, text_between(at, end));
}

static bool is_negative(Type type, int64_t cell) {
    return type == TYPE_INT && cell < 0;
}

static uint64_t magnitude(Type type, int64_t cell) {
    return is_negative(type, cell) ? 0 - (uint64_t)cell : (uint64_t)cell;
}

static void write_float(Buffer *buffer, const char *format, int precision, double value) {
    char *room = buffer_room(buffer, NUMBER_ROOM);
    size_t length = (size_t)snprintf(room, NUMBER_ROOM, format, precision, value);
    if (room[0] == '-' && strspn(room, "-0.") == length) { /* it has been rounded to zero */
        memmove(room, room + 1, --length);
    }
    buffer->length += length;
}

static uint64_t round_to_even(uint64_t value, uint64_t unit) {
    uint64_t quotient = value / unit;
    uint64_t rest = value % unit;
    return quotient + (2 * rest > unit || (2 * rest == unit && quotient % 2));
}

static void write_decimal(Buffer *buffer, Type type, int64_t cell, int scale, int least, int most) {
    uint64_t value = magnitude(type, cell);
    if (scale > most) {
        value = round_to_even(value, power_of_ten(scale - most));
        scale = most;
    }
    if (is_negative(type, cell) && value > 0) {
        buffer_add_byte(buffer, '-');
    }
    write_fraction(buffer, value, scale, least);
    if (scale == 0 && least > 0) {
        buffer_add_byte(buffer, '.');
    }
    for (; scale < least; scale++) {
        buffer_add_byte(buffer, '0');
    }
}

static void write_duration(Buffer *buffer, Type type, int64_t cell) {
    static const char *const units[] = {" ns", " us", " ms", " s"};
    uint64_t size = magnitude(type, cell);
    int unit = (size >= 1000) + (size >= 1000000) + (size >= 999999500);
    write_decimal(buffer, type, cell, 3 * unit, unit ? 3 : 0, 3);
    buffer_add(buffer, (Text){units[unit], strlen(units[unit])});
}

static void write_size(Buffer *buffer, double size) {
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    size_t unit = 0;
    for (; fabs(size) >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++) {
        size /= 1024;
    }
    write_float(buffer, "%.*f", unit ? 1 : 0, size);
    buffer_add(buffer, (Text){units[unit], strlen(units[unit])});
}

static void write_integer(Buffer *buffer, const Part *part, Type type, int64_t cell) {
    switch (part->style) {
    case STYLE_DECIMAL:
        write_decimal(buffer, type, cell, part->scale, part->least, part->most);
        break;
    case STYLE_HEX:
        write_bits(buffer, (uint64_t)cell, 4, part->least);
        break;
    case STYLE_BINARY:
        write_bits(buffer, (uint64_t)cell, 1, part->least);
        break;
    case STYLE_DURATION:
        write_duration(buffer, type, cell);
        break;
    case STYLE_SIZE:
        write_size(buffer, (double)cell_int128(type, cell));
        break;
    default:
        cell_append(buffer, type, NULL, cell);
    }
}

static void write_real(Buffer *buffer, const Part *part, double value) {
    if (part->style == STYLE_DECIMAL) {
        write_float(buffer, "%.*f", part->most, value / (double)power_of_ten(part->scale));
    } else if (part->style == STYLE_SIZE) {
        write_size(buffer, value);
    } else if (part->style == STYLE_BRIEF) {
        write_float(buffer, "%.*g", 6, value);
    } else {
        cell_append(buffer, TYPE_FLOAT, NULL, float_cell(value));
    }
}

/* The input has long left the cache. */
static inline void prefetch_later_text(const Column *column, size_t row) {
    enum { ROWS_AHEAD = 6 };
    int64_t cell;
    if (row + ROWS_AHEAD < column->count && column_get(column, row + ROWS_AHEAD, &cell)) {
        Text text = cell_text(column->type, column->source, cell);
        __builtin_prefetch(text.data);
        __builtin_prefetch(text.data + text.length / 2);
        __builtin_prefetch(text.data + text.length);
    }
}

void write_cell(Buffer *buffer, const Part *part, size_t row) {
    const Column *column = part->column;
    int64_t cell;
    if (!column_get(column, row, &cell)) {
        buffer_add(buffer, part->null);
    } else if (is_textual(column->type) && part->syntax) {
        prefetch_later_text(column, row);
        write_object(buffer, cell_text(column->type, column->source, cell), part);
    } else if (is_textual(column->type)) {
        write_escaped(buffer, cell_text(column->type, column->source, cell), part->escape);
    } else if (column->type == TYPE_BOOL) {
        cell_append(buffer, TYPE_BOOL, NULL, cell);
    } else {
        if (part->plus && (cell > 0 || (cell && column->type == TYPE_UINT))) {
            buffer_add_byte(buffer, '+');
        }
        if (column->type == TYPE_FLOAT) {
            write_real(buffer, part, cell_float(cell));
        } else {
            write_integer(buffer, part, column->type, cell);
        }
        buffer_add(buffer, part->suffix);
    }
}
