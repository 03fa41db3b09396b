/* The wire format of protocol buffers. A field whose wire type does not suit its kind counts as
 * absent, as an unknown one does. Integer columns are as narrow as their values allow, and a column
 * with no value at all is of TYPE_NULL. */
#ifndef LUTRA_PROTOBUF_H
#define LUTRA_PROTOBUF_H

#include "lutra/items.h"

enum { MAX_WIRE_FIELDS = 64, MAX_FIELD_NUMBER = (1 << 29) - 1 };

typedef enum {
    WIRE_INT, /* a varint, or four or eight bytes; in two's complement */
    WIRE_UINT,
    WIRE_ZIGZAG,
    WIRE_DELTA, /* an integer that adds to the one before it in its message */
    WIRE_FLOAT, /* of four or eight bytes; null unless it is finite */
    WIRE_BYTES,
    WIRE_COUNT,      /* how many values a repeated integer has; not for protobuf_repeat */
    WIRE_WHICH,      /* the number of the first field that has a length, of those in `among` */
    WIRE_WHICH_BYTES /* and its bytes */
} WireKind;

typedef struct {
    WireKind kind;
    uint32_t number;       /* unless it is one of the last two kinds */
    const uint32_t *among; /* for those; with none, any number will do */
    size_t among_count;
    uint32_t from; /* unless 0, those two look for any number from this one on */
} WireField;

/* The fields to read of one message. In a list of these, the fields of all are counted together. */
typedef struct {
    const WireField *fields;
    size_t count;
    size_t within; /* but for the first: the earlier field of kind WIRE_BYTES that holds it */
} WireMessage;

/* Reads the first message from each cell of a column that is text, or all null, and the others from
 * within that. Each field gets a column, which is null for one that holds a message. Of a field
 * that comes twice the last counts. `damaged` is true where some bytes are no message, and the
 * fields of that message are then null. */
void protobuf_read(const WireMessage *messages, size_t count, const Column *bytes, Column *columns,
                   Column *damaged);

/* An item for each value of a repeated field, packed or not. Several fields are read side by side:
 * one that a message lacks is null, and a message in which the others differ in length is damaged
 * and gives no item. An item's span is its value of the first field, or else its whole message. */
bool protobuf_repeat(const WireField *fields, size_t field_count, const Column *messages,
                     Items *items, Column *columns, Error *error);

/* Each range is a run of fields of one number, each with a length. Gives the span of each, tag and
 * all, and in `gaps` what is in none. After damage the run goes on behind the next `resume`, unless
 * that is empty. A field that is too long for a span is a gap. This uses one core. */
bool protobuf_frame(uint32_t number, Text resume, Source *source, const Range *ranges,
                    size_t range_count, Column *spans, RangeList *gaps, Error *error);

#endif
