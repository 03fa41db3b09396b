/* Most values are varints or bytes, under a short tag that one field wants or none. A table of
 * tags says what to do with those, and the rest take a general path. */
#include "message.h"

/* A step below STEP_NUMBER is the field that takes the value. */
enum {
    STEP_NUMBER = MAX_WIRE_FIELDS, /* plus the field that takes the tag's number */
    STEP_SKIP = 2 * MAX_WIRE_FIELDS,
    STEP_GENERAL
};

static uint8_t step_for(const FieldIndex *index, uint32_t number, WireType type) {
    uint8_t step = STEP_SKIP;
    for (FieldSet set = index->by_number[number]; set; set &= set - 1) {
        uint8_t field = (uint8_t)__builtin_ctzll(set);
        WireKind kind = index->fields[field].kind;
        bool wants_length = kind == WIRE_BYTES || kind >= WIRE_WHICH;
        if (kind != WIRE_COUNT && wants_length != (type == AS_LENGTH)) {
            continue;
        }
        bool is_plain = kind == WIRE_BYTES || kind == WIRE_INT || kind == WIRE_UINT;
        if (step != STEP_SKIP || !(is_plain || kind == WIRE_WHICH)) {
            return STEP_GENERAL;
        }
        step = is_plain ? field : STEP_NUMBER + field;
    }
    return step;
}

void message_reader_start(MessageReader *reader, const WireMessage *message) {
    index_fields(&reader->index, message->fields, message->count);
    memset(reader->steps, STEP_GENERAL, sizeof reader->steps);
    for (uint32_t number = 1; number < INDEXED_NUMBERS; number++) {
        reader->steps[8 * number + AS_VARINT] = step_for(&reader->index, number, AS_VARINT);
        reader->steps[8 * number + AS_LENGTH] = step_for(&reader->index, number, AS_LENGTH);
    }
}

INLINE void set_cell(Cells *cells, size_t row, int64_t cell) {
    cells->vector.cells[row] = cell;
    cells->vector.states[row] = 0;
    cells->is_touched = true;
}

/* The place after the field, or NULL for damage. */
__attribute__((noinline)) static const char *read_any(const FieldIndex *index, const char *data,
                                                      Text rest, size_t row, Cells *fields) {
    Wire wire;
    const char *after = wire_field(rest.data, rest.data + rest.length, &wire);
    for (FieldSet set = after ? fields_of_number(index, wire.number) : 0; set; set &= set - 1) {
        Cells *own = &fields[__builtin_ctzll(set)];
        WireKind kind = index->fields[own - fields].kind;
        bool has_first = kind >= WIRE_WHICH && !own->vector.states[row];
        int64_t cell;
        if (!has_first && wire_cell(kind, &wire, data, &cell)) {
            set_cell(own, row, kind == WIRE_COUNT ? own->vector.cells[row] + cell : cell);
        }
    }
    return after;
}

/* False for damage. Sources are padded, so a tag may be read past the end. */
INLINE bool read_message(const MessageReader *reader, const char *data, Range message, size_t row,
                         Cells *fields) {
    const char *end = data + message.end;
    for (const char *at = data + message.start; at < end;) {
        uint32_t tag = (uint8_t)at[0];
        const char *after_tag = at + 1;
        if (tag & 0x80) {
            tag = (tag & 0x7f) | (uint32_t)(uint8_t)*after_tag++ << 7;
        }
        uint8_t step = tag < INDEXED_TAGS && after_tag < end ? reader->steps[tag] : STEP_GENERAL;
        if (step == STEP_GENERAL) {
            at = read_any(&reader->index, data, text_between(at, end), row, fields);
            if (!at) {
                return false;
            }
            continue;
        }
        uint64_t value;
        at = wire_varint(after_tag, end, &value);
        bool has_length = tag & AS_LENGTH;
        if (!at || (has_length && value > (size_t)(end - at))) {
            return false;
        }
        int64_t cell = (int64_t)value;
        if (has_length) {
            cell = span_cell((size_t)(at - data), value);
            at += value;
        }
        if (step < STEP_NUMBER) {
            set_cell(&fields[step], row, cell);
        } else if (step != STEP_SKIP && fields[step - STEP_NUMBER].vector.states[row]) {
            set_cell(&fields[step - STEP_NUMBER], row, tag >> 3);
        }
    }
    return true;
}

void messages_read(const MessageReader *reader, MessageBatch batch, Cells *fields,
                   int8_t *damaged) {
    const char *data = batch.source->data;
    const Source *uncached = batch.is_cached ? NULL : batch.source;
    for (size_t row = 0; row < batch.count; row++) {
        prefetch_text(uncached, batch.spans, row, batch.count);
        if (read_message(reader, data, span_range(batch.spans->cells[row]), row, fields)) {
            continue;
        }
        damaged[row] = true;
        for (size_t field = 0; field < reader->index.count; field++) {
            fields[field].vector.cells[row] = 0;
            fields[field].vector.states[row] = CELL_NULL;
        }
    }
}
