/* Reads the fields of a batch of messages of one type. */
#ifndef LUTRA_MESSAGE_H
#define LUTRA_MESSAGE_H

#include "wire.h"

enum { INDEXED_TAGS = 8 * INDEXED_NUMBERS };

typedef struct {
    FieldIndex index;
    uint8_t steps[INDEXED_TAGS]; /* what to do with the value after each tag */
} MessageReader;

void message_reader_start(MessageReader *reader, const WireMessage *message);

/* One field's cells in a batch. */
typedef struct {
    Vector vector;
    bool is_touched; /* or else all are null */
} Cells;

typedef struct {
    const Source *source;
    const Vector *spans; /* a null is an empty message */
    size_t count;
    bool is_cached; /* its bytes have just been read */
} MessageBatch;

/* `fields` are all null at first. Sets `damaged` for each row whose bytes are no message. */
void messages_read(const MessageReader *reader, MessageBatch batch, Cells *fields, int8_t *damaged);

#endif
