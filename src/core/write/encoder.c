#include "lutra/encoder.h"

enum { WIRE_VARINT = 0, WIRE_EIGHT_BYTES = 1, WIRE_LENGTH = 2, LONGEST_VARINT = 10 };

static size_t put_varint(char *to, uint64_t value) {
    size_t size = 0;
    for (; value >= 0x80; value >>= 7) {
        to[size++] = (char)(value | 0x80);
    }
    to[size++] = (char)value;
    return size;
}

static void add_varint(Buffer *buffer, uint64_t value) {
    char *room = buffer_room(buffer, LONGEST_VARINT);
    buffer->length += put_varint(room, value);
}

static void add_tag(Buffer *buffer, const EncodedField *field, unsigned wire_type) {
    add_varint(buffer, (uint64_t)field->number << 3 | wire_type);
}

static void add_eight_bytes(Buffer *buffer, const EncodedField *field, int64_t cell) {
    add_tag(buffer, field, WIRE_EIGHT_BYTES);
    for (unsigned shift = 0; shift < 64; shift += 8) {
        buffer_add_byte(buffer, (char)((uint64_t)cell >> shift));
    }
}

/* Leaves one byte for the length, which is enough for most. Gives where the content starts. */
static size_t open_length(Buffer *buffer, const EncodedField *field) {
    add_tag(buffer, field, WIRE_LENGTH);
    buffer_add_byte(buffer, 0);
    return buffer->length;
}

static void close_length(Buffer *buffer, size_t start) {
    char digits[LONGEST_VARINT];
    size_t length = buffer->length - start;
    size_t more = put_varint(digits, length) - 1;
    if (more > 0) {
        buffer_room(buffer, more);
        memmove(buffer->data + start + more, buffer->data + start, length);
        buffer->length += more;
    }
    memcpy(buffer->data + start - 1, digits, more + 1);
}

static int64_t as_double(Type type, int64_t cell) {
    if (type == TYPE_FLOAT) {
        return cell;
    }
    return float_cell(type == TYPE_UINT ? (double)(uint64_t)cell : (double)cell);
}

/* NOLINTBEGIN(misc-no-recursion): a description nests only so deep */
static void add_message(Buffer *buffer, const EncodedField *field, size_t row) {
    size_t start = open_length(buffer, field);
    encode_rows(buffer, field + 1, field->within, (Range){row, row + 1});
    close_length(buffer, start);
}

static void add_cell(Buffer *buffer, const EncodedField *field, size_t row, int64_t cell) {
    const Column *column = field->column;
    if (field->encoding == ENCODE_VARINT) {
        add_tag(buffer, field, WIRE_VARINT);
        add_varint(buffer, (uint64_t)cell);
    } else if (field->encoding == ENCODE_ZIGZAG) {
        add_tag(buffer, field, WIRE_VARINT);
        add_varint(buffer, (uint64_t)cell << 1 ^ (cell < 0 ? UINT64_MAX : 0));
    } else if (field->encoding == ENCODE_FIXED64) {
        add_eight_bytes(buffer, field, cell);
    } else if (field->encoding == ENCODE_DOUBLE) {
        add_eight_bytes(buffer, field, as_double(column->type, cell));
    } else if (field->encoding == ENCODE_BYTES) {
        size_t start = open_length(buffer, field);
        cell_append(buffer, column->type, column->source, cell);
        close_length(buffer, start);
    } else if (column->type != TYPE_BOOL || cell) {
        add_message(buffer, field, row);
    }
}

/* The first row whose parent is at least `parent`, or the number of rows. */
static size_t first_child(const Column *parents, int64_t parent) {
    Range rows = {0, parents->count};
    while (rows.start < rows.end) {
        size_t middle = rows.start + (rows.end - rows.start) / 2;
        int64_t cell;
        if (column_get(parents, middle, &cell) && cell < parent) {
            rows.start = middle + 1;
        } else {
            rows.end = middle;
        }
    }
    return rows.start;
}

static void add_children(Buffer *buffer, const EncodedField *field, size_t row) {
    const Column *parents = field->column;
    int64_t parent = (int64_t)row + 1;
    int64_t cell;
    size_t child = first_child(parents, parent);
    for (; child < parents->count && column_get(parents, child, &cell) && cell == parent; child++) {
        if (field->encoding == ENCODE_REPEATED) {
            add_message(buffer, field, child);
        } else {
            encode_rows(buffer, field + 1, field->within, (Range){child, child + 1});
        }
    }
}

void encode_rows(Buffer *buffer, const EncodedField *fields, size_t count, Range rows) {
    for (size_t row = rows.start; row < rows.end; row++) {
        for (size_t i = 0; i < count; i += 1 + fields[i].within) {
            const EncodedField *field = &fields[i];
            int64_t cell;
            if (field->encoding == ENCODE_REPEATED || field->encoding == ENCODE_INLINE) {
                add_children(buffer, field, row);
            } else if (column_get(field->column, row, &cell)) {
                add_cell(buffer, field, row, cell);
            }
        }
    }
}
/* NOLINTEND(misc-no-recursion) */
