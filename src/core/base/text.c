#include "lutra/text.h"

#include <stdint.h>

#include "lutra/memory.h"
#include "lutra/simd.h"
#include "lutra/size.h"

int text_compare(Text a, Text b) {
    int order = memcmp(a.data, b.data, min_size(a.length, b.length));
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

const char *text_find(Text text, Text needle) {
    return memmem(text.data, text.length, needle.data, needle.length);
}

/* A count that fits a byte lets the compiler compare a whole vector register at a time. */
VECTORISED_PUBLIC size_t text_count_newlines(Text text) {
    enum { STRIDE = 192 };
    size_t total = 0;
    size_t at = 0;
    for (; at + STRIDE <= text.length; at += STRIDE) {
        uint8_t count = 0;
        for (size_t i = 0; i < STRIDE; i++) {
            count = (uint8_t)(count + (text.data[at + i] == '\n'));
        }
        total += count;
    }
    for (; at < text.length; at++) {
        total += text.data[at] == '\n';
    }
    return total;
}

void buffer_grow(Buffer *buffer, size_t extra) {
    buffer->capacity = 2 * buffer->length + extra + 64;
    buffer->data = memory_resize(buffer->data, buffer->capacity, 1);
}

void buffer_free(Buffer *buffer) {
    memory_free(buffer->data);
    *buffer = (Buffer){0};
}
