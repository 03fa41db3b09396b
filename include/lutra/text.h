/* Borrowed bytes, and a growing buffer of them. No encoding is assumed. */
#ifndef LUTRA_TEXT_H
#define LUTRA_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* For the helpers of a hot loop, which must become part of it. */
#define INLINE static inline __attribute__((always_inline))

/* Text in a source or a symbol is followed by this many readable bytes, so that hot loops can load
 * whole words past its end. */
enum { TEXT_PADDING = 32 };

typedef struct {
    const char *data;
    size_t length;
} Text;

#define TEXT(literal) ((Text){literal, sizeof(literal) - 1})

static inline Text text_between(const char *start, const char *end) {
    return (Text){start, (size_t)(end - start)};
}

static inline bool is_blank(char byte) {
    return byte == ' ' || byte == '\t';
}

/* Negative, zero or positive, by unsigned bytes. */
int text_compare(Text a, Text b);
/* The first occurrence, or NULL. */
const char *text_find(Text text, Text needle);
size_t text_count_newlines(Text text);

/* Zero-initialise to start; end with buffer_free. */
typedef struct {
    char *data;
    size_t length, capacity;
} Buffer;

void buffer_grow(Buffer *buffer, size_t extra);
void buffer_free(Buffer *buffer);

/* Where to put up to `extra` bytes. The caller adds what it wrote to `length`. */
INLINE char *buffer_room(Buffer *buffer, size_t extra) {
    if (buffer->capacity - buffer->length <= extra) {
        buffer_grow(buffer, extra);
    }
    return buffer->data + buffer->length;
}

static inline void buffer_add(Buffer *buffer, Text text) {
    if (text.length > 0) {
        memcpy(buffer_room(buffer, text.length), text.data, text.length);
        buffer->length += text.length;
    }
}

static inline void buffer_add_byte(Buffer *buffer, char byte) {
    *buffer_room(buffer, 1) = byte;
    buffer->length++;
}

static inline Text buffer_text(const Buffer *buffer) {
    return (Text){buffer->data ? buffer->data : "", buffer->length};
}

#endif
