/* Rows as protobuf messages: the wire format, written from columns. */
#ifndef LUTRA_ENCODER_H
#define LUTRA_ENCODER_H

#include "lutra/column.h"

typedef enum {
    ENCODE_VARINT, /* in two's complement */
    ENCODE_ZIGZAG,
    ENCODE_FIXED64,
    ENCODE_DOUBLE,
    ENCODE_BYTES,
    ENCODE_MESSAGE,  /* of the fields within it, unless its column is null or false */
    ENCODE_REPEATED, /* such a message for each row of another table that belongs to this row */
    ENCODE_INLINE,   /* the same, but their fields go into the message around them */
} WireEncoding;

/* A list of fields is in preorder: those within a message follow it. */
typedef struct {
    WireEncoding encoding;
    uint32_t number;
    size_t within; /* how many of the following fields are within it, at any depth */
    /* A null is left out. For a repeated field, this has a cell for each row of the other table:
     * the number of the row that it belongs to, from 1 and ascending. */
    const Column *column;
} EncodedField;

/* Adds the fields of each row in turn. This uses one core. */
void encode_rows(Buffer *buffer, const EncodedField *fields, size_t count, Range rows);

#endif
