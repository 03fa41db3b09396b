#include "lutra/pack.h"

#include "lutra/size.h"

static void add_bytes(Buffer *buffer, const void *bytes, size_t size) {
    buffer_add(buffer, (Text){bytes, size});
}

void column_pack(const Column *column, Buffer *buffer) {
    for (size_t row = 0; row < column->count; row++) {
        int64_t cell;
        bool present = column_get(column, row, &cell);
        buffer_add_byte(buffer, (char)present);
        if (present && is_textual(column->type)) {
            Text text = cell_text(column->type, column->source, cell);
            add_bytes(buffer, &(uint32_t){(uint32_t)text.length}, sizeof(uint32_t));
            buffer_add(buffer, text);
        } else if (present) {
            add_bytes(buffer, &cell, column->type == TYPE_BOOL ? 1 : sizeof cell);
        }
    }
}

/* False if there are not so many. */
static bool take_bytes(Text *rest, size_t size, void *into) {
    if (rest->length < size) {
        return false;
    }
    if (into) {
        memcpy(into, rest->data, size);
    }
    *rest = (Text){rest->data + size, rest->length - size};
    return true;
}

static bool take_cell(Text *rest, Type type, int64_t *cell) {
    if (type != TYPE_SYMBOL) {
        return take_bytes(rest, type == TYPE_BOOL ? 1 : sizeof *cell, cell);
    }
    uint32_t length;
    if (!take_bytes(rest, sizeof length, &length) || !take_bytes(rest, length, NULL)) {
        return false;
    }
    *cell = symbol_intern((Text){rest->data - length, length});
    return true;
}

bool column_unpack(Text *rest, Type type, size_t rows, Column *column) {
    *column = column_of_type(is_textual(type) ? TYPE_SYMBOL : type, min_size(rows, rest->length));
    for (size_t row = 0; row < rows; row++) {
        uint8_t present;
        int64_t cell = 0;
        if (!take_bytes(rest, 1, &present) || (present && !take_cell(rest, column->type, &cell))) {
            column_release(column);
            return false;
        }
        column_set(column, row, cell, present);
    }
    return true;
}
