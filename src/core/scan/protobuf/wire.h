/* One field of a protobuf message, and what the readers of messages share. */
#ifndef LUTRA_WIRE_H
#define LUTRA_WIRE_H

#include <math.h>

#include "lutra/protobuf.h"
#include "lutra/varint.h"

typedef enum { AS_VARINT = 0, AS_EIGHT = 1, AS_LENGTH = 2, AS_FOUR = 5 } WireType;

typedef struct {
    uint32_t number;
    WireType type;
    uint64_t value;    /* a number's bits; or how many bytes there are */
    const char *start; /* of the number, or the bytes */
} Wire;

#define TOP_BITS 0x8080808080808080U

/* Most varints have one byte. One of up to eight is read with no branch on its length. */
INLINE const char *wire_varint(const char *at, const char *end, uint64_t *value) {
    uint64_t word;
    memcpy(&word, at, sizeof word); /* sources are padded */
    *value = word & 0x7f;
    if (!(word & 0x80)) {
        return at < end ? at + 1 : NULL;
    }
    uint64_t stops = ~word & TOP_BITS;
    if (!stops) {
        return read_varint(at, end, value);
    }
    word &= stops ^ (stops - 1);
    word = (word & 0x007f007f007f007fU) | (word & 0x7f007f007f007f00U) >> 1;
    word = (word & 0x00003fff00003fffU) | (word & 0x3fff00003fff0000U) >> 2;
    *value = (word & 0x000000000fffffffU) | (word & 0x0fffffff00000000U) >> 4;
    int length = __builtin_ctzll(stops) / 8 + 1;
    return length <= end - at ? at + length : NULL;
}

/* These give the place after what they read, or NULL if it is damaged or cut. */

INLINE const char *wire_value(const char *at, const char *end, Wire *wire) {
    wire->start = at;
    if (wire->type == AS_VARINT) {
        return wire_varint(at, end, &wire->value);
    }
    if (wire->type == AS_LENGTH) {
        at = wire->start = wire_varint(at, end, &wire->value);
        return at && wire->value <= (size_t)(end - at) ? at + wire->value : NULL;
    }
    size_t size = wire->type == AS_EIGHT ? 8 : 4;
    if ((wire->type != AS_EIGHT && wire->type != AS_FOUR) || size > (size_t)(end - at)) {
        return NULL;
    }
    memcpy(&wire->value, at, sizeof wire->value);
    wire->value &= UINT64_MAX >> (64 - 8 * size);
    return at + size;
}

INLINE const char *wire_field(const char *at, const char *end, Wire *wire) {
    uint64_t tag;
    at = wire_varint(at, end, &tag);
    wire->number = (uint32_t)(tag >> 3);
    wire->type = (WireType)(tag & 7);
    return at && (tag >> 3) - 1 < MAX_FIELD_NUMBER ? wire_value(at, end, wire) : NULL;
}

INLINE bool wire_float(const Wire *wire, int64_t *cell) {
    float single;
    memcpy(&single, &wire->value, sizeof single);
    double value = wire->type == AS_FOUR ? single : cell_float((int64_t)wire->value);
    *cell = isfinite(value) ? float_cell(value) : 0;
    return (wire->type == AS_FOUR || wire->type == AS_EIGHT) && isfinite(value);
}

/* Each packed varint ends with a byte that lacks the top bit. Other bytes count as one at least. */
INLINE int64_t wire_count(const Wire *wire) {
    int64_t count = wire->type != AS_LENGTH;
    for (size_t at = 0; wire->type == AS_LENGTH && at < wire->value; at++) {
        count += !(wire->start[at] & 0x80) || at + 1 == wire->value;
    }
    return count;
}

/* False if the field has no value of that kind. `data` is the source's. */
INLINE bool wire_cell(WireKind kind, const Wire *wire, const char *data, int64_t *cell) {
    switch (kind) {
    case WIRE_BYTES:
    case WIRE_WHICH_BYTES:
        *cell = span_cell((size_t)(wire->start - data), wire->value);
        return wire->type == AS_LENGTH;
    case WIRE_WHICH:
        *cell = wire->number;
        return wire->type == AS_LENGTH;
    case WIRE_COUNT:
        *cell = wire_count(wire);
        return true;
    case WIRE_FLOAT:
        return wire_float(wire, cell);
    case WIRE_ZIGZAG:
        *cell = from_zigzag(wire->value);
        return wire->type == AS_VARINT;
    default:
        *cell = kind != WIRE_UINT && wire->type == AS_FOUR ? (int32_t)wire->value
                                                           : (int64_t)wire->value;
        return wire->type != AS_LENGTH;
    }
}

/* Of several cells, these bits are or-ed to learn how wide a column must be. None means no cell. */
INLINE uint64_t cell_bits(int64_t cell) {
    return (cell < 0 ? 0 - (uint64_t)cell : (uint64_t)cell) | 1;
}

static inline Width width_for(WireKind kind, uint64_t bits) {
    bool is_integer =
        kind == WIRE_INT || kind == WIRE_ZIGZAG || kind == WIRE_COUNT || kind == WIRE_WHICH;
    if (bits == 0) {
        return WIDTH_CONSTANT;
    }
    if (!is_integer || bits > INT32_MAX) {
        return WIDTH_WIDE;
    }
    return bits > INT8_MAX ? WIDTH_NARROW : WIDTH_BYTE;
}

/* Its cells are not yet written, unless the width is WIDTH_CONSTANT: then they are all null. */
Column wire_column(WireKind kind, Width width, Source *source, size_t rows);

/* A bit for each of the fields. */
typedef uint64_t FieldSet;

enum { INDEXED_NUMBERS = 512 };

/* Finds the fields that want a number. */
typedef struct {
    const WireField *fields;
    size_t count;
    FieldSet by_number[INDEXED_NUMBERS];
    FieldSet of_any;   /* those that want every number */
    FieldSet of_large; /* those that want some number that is not indexed */
} FieldIndex;

void index_fields(FieldIndex *index, const WireField *fields, size_t count);
FieldSet fields_of_large_number(const FieldIndex *index, uint32_t number);

INLINE FieldSet fields_of_number(const FieldIndex *index, uint32_t number) {
    if (number < INDEXED_NUMBERS) {
        return index->by_number[number];
    }
    return index->of_any | (index->of_large ? fields_of_large_number(index, number) : 0);
}

#endif
