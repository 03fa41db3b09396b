/* A cell as plain text, which is how `..` and a conversion to text write it. */
#include <stdio.h>
#include <stdlib.h>

#include "lutra/column.h"
#include "lutra/digits.h"

enum { NUMBER_ROOM = 40 };

/* In the fewest digits that read back equal. */
static void append_float(Buffer *buffer, double value) {
    char *room = buffer_room(buffer, NUMBER_ROOM);
    int precision = 15;
    int length;
    do {
        length = snprintf(room, NUMBER_ROOM, "%.*g", precision++, value);
    } while (precision <= 17 && strtod(room, NULL) != value);
    buffer->length += (size_t)length;
}

static void append_integer(Buffer *buffer, bool is_negative, uint64_t magnitude) {
    char *room = buffer_room(buffer, NUMBER_ROOM);
    *room = '-';
    char *end = put_digits(room + is_negative, magnitude, digit_count(magnitude));
    buffer->length += (size_t)(end - room);
}

void cell_append(Buffer *buffer, Type type, const Source *source, int64_t cell) {
    if (is_textual(type)) {
        buffer_add(buffer, cell_text(type, source, cell));
    } else if (type == TYPE_FLOAT) {
        append_float(buffer, cell_float(cell));
    } else if (type == TYPE_BOOL) {
        buffer_add(buffer, cell ? TEXT("true") : TEXT("false"));
    } else {
        bool is_negative = type == TYPE_INT && cell < 0;
        append_integer(buffer, is_negative, is_negative ? 0 - (uint64_t)cell : (uint64_t)cell);
    }
}
