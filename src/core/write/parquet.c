/* Every column is optional, and every page is one zstd frame. A chunk with few distinct values has
 * a dictionary. */
#include "lutra/parquet.h"

#include <zstd.h>

#include "lutra/memory.h"
#include "lutra/parallel.h"
#include "lutra/simd.h"
#include "lutra/write.h"

enum {
    PAGE_BYTES = 1 << 20,
    LEVEL = 1,
    MOST_ENTRIES = 1 << 15,
    SLOTS = 2 * MOST_ENTRIES,
    SLOT_SHIFT = 64 - 16,
};

/* Numbers of Parquet's enumerations. */
enum { DATA_PAGE = 0, DICTIONARY_PAGE = 2, PLAIN = 0, RUNS = 3, INDICES = 8 };

/* Entries are numbered by first appearance, since symbols' own numbers vary from run to run. */
typedef struct {
    uint16_t slots[SLOTS]; /* an entry's number plus 1 */
    int64_t cells[MOST_ENTRIES];
    size_t count;
} Dictionary;

typedef struct {
    Chunk *chunk;
    ZSTD_CCtx *zstd;
    Dictionary *dictionary; /* NULL if values are written plainly */
    /* Of the page that is being filled: a byte for each row that says whether it is null, and the
     * values of those that are not. */
    Buffer nulls, values;
    size_t present;
    Buffer body, packed;
} Encoder;

static void add_varint(Buffer *buffer, uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
        buffer_add_byte(buffer, (char)(value | 0x80));
    }
    buffer_add_byte(buffer, (char)value);
}

/* In Thrift's compact encoding: the next field of a structure, of 32 bits and not negative. */
static void add_field(Buffer *buffer, size_t value) {
    buffer_add_byte(buffer, 0x15);
    add_varint(buffer, 2 * value);
}

static void add_length(Buffer *buffer, size_t length) {
    buffer_add(buffer, (Text){(const char *)&(uint32_t){(uint32_t)length}, sizeof(uint32_t)});
}

static void add_bit(Buffer *bits, size_t place, bool is_set) {
    if (place % 8 == 0) {
        buffer_add_byte(bits, 0);
    }
    bits->data[bits->length - 1] = (char)(bits->data[bits->length - 1] | is_set << place % 8);
}

/* Compresses `body`, and adds it to the chunk after its header. */
static void add_page(Encoder *encoder, int type, size_t count) {
    Chunk *chunk = encoder->chunk;
    Text body = buffer_text(&encoder->body);
    size_t room = ZSTD_compressBound(body.length);
    char *packed = buffer_room(&encoder->packed, room);
    size_t size = ZSTD_compressCCtx(encoder->zstd, packed, room, body.data, body.length, LEVEL);
    if (ZSTD_isError(size)) {
        chunk->has_failed = true;
        return;
    }
    size_t start = chunk->bytes.length;
    add_field(&chunk->bytes, (size_t)type);
    add_field(&chunk->bytes, body.length);
    add_field(&chunk->bytes, size);
    buffer_add_byte(&chunk->bytes, type == DATA_PAGE ? 0x2c : 0x4c); /* a structure: field 5 or 7 */
    add_field(&chunk->bytes, count);
    add_field(&chunk->bytes, type == DATA_PAGE && encoder->dictionary ? INDICES : PLAIN);
    if (type == DATA_PAGE) {
        add_field(&chunk->bytes, RUNS);
        add_field(&chunk->bytes, RUNS);
    }
    buffer_add(&chunk->bytes, TEXT("\0\0"));
    chunk->plain_size += chunk->bytes.length - start + body.length;
    buffer_add(&chunk->bytes, (Text){packed, size});
    encoder->body.length = 0;
}

INLINE void add_plain(Buffer *buffer, const Column *column, int64_t cell) {
    if (!is_textual(column->type)) {
        buffer_add(buffer, (Text){(const char *)&cell, sizeof cell});
        return;
    }
    size_t start = buffer->length;
    add_length(buffer, 0);
    write_escaped(buffer, cell_text(column->type, column->source, cell), ESCAPE_UTF8);
    uint32_t length = (uint32_t)(buffer->length - start - sizeof length);
    memcpy(buffer->data + start, &length, sizeof length);
}

INLINE uint16_t *slot_of(Dictionary *dictionary, int64_t cell) {
    size_t slot = (uint64_t)cell * 0x9e3779b97f4a7c15U >> SLOT_SHIFT;
    while (dictionary->slots[slot] && dictionary->cells[dictionary->slots[slot] - 1] != cell) {
        slot = (slot + 1) % SLOTS;
    }
    return &dictionary->slots[slot];
}

/* Leaves the dictionary's page in `body`. False if it would be too large. */
static bool fill_dictionary(Encoder *encoder, Dictionary *dictionary) {
    const Chunk *chunk = encoder->chunk;
    Vector vector;
    for (size_t start = chunk->rows.start; start < chunk->rows.end; start += BATCH) {
        size_t count = min_size(BATCH, chunk->rows.end - start);
        column_read(chunk->column, start, count, &vector);
        for (size_t i = 0; i < count; i++) {
            uint16_t *slot = slot_of(dictionary, vector.cells[i]);
            if (*slot || vector.states[i]) {
                continue;
            }
            if (dictionary->count == MOST_ENTRIES || encoder->body.length > PAGE_BYTES) {
                return false;
            }
            dictionary->cells[dictionary->count++] = vector.cells[i];
            *slot = (uint16_t)dictionary->count;
            add_plain(&encoder->body, chunk->column, vector.cells[i]);
        }
    }
    return dictionary->count > 0;
}

/* Spans of text are seldom equal cells, even where their bytes are equal. */
static void choose_dictionary(Encoder *encoder) {
    Type type = encoder->chunk->column->type;
    if (type == TYPE_TEXT || type <= TYPE_BOOL) {
        return;
    }
    Dictionary *dictionary = memory_zeroed(1, sizeof *dictionary);
    if (fill_dictionary(encoder, dictionary)) {
        encoder->dictionary = dictionary;
        add_page(encoder, DICTIONARY_PAGE, dictionary->count);
        encoder->chunk->dictionary_end = encoder->chunk->bytes.length;
    } else {
        memory_free(dictionary);
        encoder->body.length = 0;
    }
}

/* Indices take whole bytes, which zstd finds more patterns in. */
INLINE size_t index_bytes(const Dictionary *dictionary) {
    return dictionary->count <= 1 << 8 ? 1 : 2;
}

/* A bit for each row, set if it has a value: one repeated run if all have, else one packed run. */
static void add_levels(Buffer *body, Text nulls, size_t present) {
    if (present == nulls.length || present == 0) {
        add_varint(body, 2 * nulls.length);
        buffer_add_byte(body, (char)(present > 0));
        return;
    }
    add_varint(body, 2 * divide_up(nulls.length, 8) + 1);
    for (size_t row = 0; row < nulls.length; row++) {
        add_bit(body, row, !nulls.data[row]);
    }
}

/* Indices are one packed run, of groups of eight. */
static void finish_page(Encoder *encoder) {
    Buffer *body = &encoder->body;
    add_length(body, 0);
    add_levels(body, buffer_text(&encoder->nulls), encoder->present);
    uint32_t length = (uint32_t)(body->length - sizeof length);
    memcpy(body->data, &length, sizeof length);
    if (encoder->dictionary) {
        size_t width = index_bytes(encoder->dictionary);
        size_t groups = (encoder->present + 7) / 8;
        while (encoder->values.length < 8 * groups * width) {
            buffer_add_byte(&encoder->values, 0);
        }
        buffer_add_byte(body, (char)(8 * width));
        add_varint(body, 2 * groups + 1);
    }
    buffer_add(body, buffer_text(&encoder->values));
    add_page(encoder, DATA_PAGE, encoder->nulls.length);
    encoder->nulls.length = encoder->values.length = encoder->present = 0;
}

static void add_indices(Encoder *encoder, const Vector *vector, size_t count) {
    size_t width = index_bytes(encoder->dictionary);
    char *start = buffer_room(&encoder->values, count * sizeof(uint16_t));
    size_t present = 0;
    for (size_t i = 0; i < count; i++) {
        uint16_t index = (uint16_t)(*slot_of(encoder->dictionary, vector->cells[i]) - 1);
        memcpy(start + present * width, &index, sizeof index);
        present += !vector->states[i];
    }
    encoder->values.length += present * width;
    encoder->present += present;
    buffer_add(&encoder->nulls, (Text){(const char *)vector->states, count});
}

/* Texts may be long, so a page can end at any row. */
static void add_values(Encoder *encoder, const Vector *vector, size_t count) {
    const Column *column = encoder->chunk->column;
    for (size_t i = 0; i < count; i++) {
        if (encoder->values.length >= PAGE_BYTES) {
            finish_page(encoder);
        }
        prefetch_text(column->source, vector, i, count);
        buffer_add_byte(&encoder->nulls, (char)vector->states[i]);
        if (vector->states[i]) {
            continue;
        }
        if (column->type == TYPE_BOOL) {
            add_bit(&encoder->values, encoder->present, vector->cells[i] != 0);
        } else {
            add_plain(&encoder->values, column, vector->cells[i]);
        }
        encoder->present++;
    }
}

VECTORISED static void add_statistics(Chunk *chunk, const Vector *vector, size_t count) {
    int64_t flip = chunk->column->type == TYPE_UINT ? INT64_MIN : 0;
    int64_t least = chunk->least ^ flip;
    int64_t greatest = chunk->greatest ^ flip;
    size_t nulls = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t cell = vector->cells[i] ^ flip;
        nulls += vector->states[i] != 0;
        least = !vector->states[i] && cell < least ? cell : least;
        greatest = !vector->states[i] && cell > greatest ? cell : greatest;
    }
    chunk->nulls += nulls;
    chunk->least = least ^ flip;
    chunk->greatest = greatest ^ flip;
}

static void add_rows(Encoder *encoder) {
    Chunk *chunk = encoder->chunk;
    Vector vector;
    for (size_t start = chunk->rows.start; start < chunk->rows.end; start += BATCH) {
        size_t count = min_size(BATCH, chunk->rows.end - start);
        column_read(chunk->column, start, count, &vector);
        add_statistics(chunk, &vector, count);
        if (encoder->dictionary) {
            add_indices(encoder, &vector, count);
        } else if (chunk->column->type == TYPE_NULL) {
            buffer_add(&encoder->nulls, (Text){(const char *)vector.states, count});
        } else {
            add_values(encoder, &vector, count);
        }
    }
    finish_page(encoder);
}

static void encode_chunk(void *order, size_t index) {
    Chunk *chunk = ((Chunk **)order)[index];
    Encoder encoder = {.chunk = chunk, .zstd = ZSTD_createCCtx()};
    bool is_unsigned = chunk->column->type == TYPE_UINT;
    chunk->least = is_unsigned ? -1 : INT64_MAX;
    chunk->greatest = is_unsigned ? 0 : INT64_MIN;
    chunk->has_failed = !encoder.zstd;
    if (encoder.zstd) {
        choose_dictionary(&encoder);
        add_rows(&encoder);
    }
    ZSTD_freeCCtx(encoder.zstd);
    memory_free(encoder.dictionary);
    buffer_free(&encoder.nulls);
    buffer_free(&encoder.values);
    buffer_free(&encoder.body);
    buffer_free(&encoder.packed);
}

/* Chunks of spans take by far the longest. They go first, so that no core is left with one at the
 * end. */
void parquet_encode(Chunk *chunks, size_t count) {
    Chunk **order = memory_alloc(count, sizeof(Chunk *));
    for (size_t i = 0, front = 0, back = count; i < count; i++) {
        order[chunks[i].column->type == TYPE_TEXT ? front++ : --back] = &chunks[i];
    }
    parallel_try(count, encode_chunk, (void *)order);
    memory_free((void *)order);
}
