/* Reads a pack back. A block whose hash fits is as pack.c wrote it, and its sizes are checked all
 * the same. */
#include <stdatomic.h>

#include "lutra/parallel.h"
#include "packed.h"

typedef struct {
    Text bytes;
    uint64_t hash;
} Block;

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

static bool take_block(const Source *source, Range *rest, Block *block) {
    Text bytes = source_text(source, *rest);
    Seal seal;
    if (!take_bytes(&bytes, sizeof seal, &seal) || seal.size > bytes.length) {
        return false;
    }
    *block = (Block){{bytes.data, seal.size}, seal.hash};
    rest->start += sizeof seal + seal.size;
    return true;
}

static bool is_intact(Block block, size_t number) {
    return XXH3_64bits_withSeed(block.bytes.data, block.bytes.length, number) == block.hash;
}

bool pack_read_head(const Source *source, Range *rest, Pack *pack) {
    Block block;
    Head head;
    if (!take_block(source, rest, &block) || !is_intact(block, HEAD_BLOCK) ||
        !take_bytes(&block.bytes, sizeof head, &head)) {
        return false;
    }
    *pack = (Pack){block.bytes, head.rows, head.width, NULL};
    return head.rows <= MAX_ROWS && head.width <= rest->end - rest->start;
}

static bool take_texts(Text *rest, Column *column, const Source *source, Range rows) {
    int32_t marks[CHUNK_ROWS];
    int64_t cells[CHUNK_ROWS];
    size_t count = rows.end - rows.start;
    if (!take_bytes(rest, count * sizeof *marks, marks)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        Text text = {rest->data, (size_t)marks[i]};
        if (marks[i] == NARROW_NULL) {
            cells[i] = 0;
        } else if (marks[i] < 0 && (size_t)-marks[i] <= i) {
            cells[i] = cells[i - (size_t)-marks[i]];
        } else if (!take_bytes(rest, text.length, NULL)) {
            return false;
        } else if (column->type == TYPE_SYMBOL) {
            cells[i] = symbol_intern_padded(text);
        } else {
            cells[i] = span_cell((size_t)(text.data - source->data), text.length);
        }
        column_set(column, rows.start + i, cells[i], marks[i] != NARROW_NULL);
    }
    return true;
}

static bool take_cells(Text *rest, Column *column, const Source *source, Range rows) {
    size_t count = rows.end - rows.start;
    if (is_textual(column->type)) {
        return take_texts(rest, column, source, rows);
    }
    if (column->width == WIDTH_WIDE) {
        return take_bytes(rest, count * sizeof(int64_t), (int64_t *)column->cells + rows.start) &&
               take_bytes(rest, count, column->nulls + rows.start);
    }
    if (column->type == TYPE_NULL) {
        return true;
    }
    int32_t cells[CHUNK_ROWS];
    if (!take_bytes(rest, count * sizeof *cells, cells)) {
        return false;
    }
    column_write_small(column, rows.start, count, cells);
    return true;
}

typedef struct {
    const Source *source;
    Pack *pack;
    const Block *chunks;
    atomic_bool is_damaged;
} Reading;

static void read_chunk(void *context, size_t chunk) {
    Reading *job = context;
    Block block = job->chunks[chunk];
    Range rows = rows_of_block(job->pack, FIRST_CHUNK + chunk);
    bool is_whole = is_intact(block, FIRST_CHUNK + chunk);
    for (size_t i = 0; is_whole && i < job->pack->width; i++) {
        is_whole = take_cells(&block.bytes, &job->pack->columns[i], job->source, rows);
    }
    if (!is_whole) {
        job->is_damaged = true;
    }
}

static bool make_columns(Source *source, Block kinds, Pack *pack) {
    for (Column *column = pack->columns; column < pack->columns + pack->width; column++) {
        Kind kind;
        if (!take_bytes(&kinds.bytes, sizeof kind, &kind) || kind.type > TYPE_TEXT ||
            kind.unit > UNIT_PERCENT) {
            return false;
        }
        if (kind.type == TYPE_NULL) {
            *column = column_constant(TYPE_NULL, 0, pack->rows);
        } else if (kind.type == TYPE_INT && kind.width == WIDTH_NARROW) {
            *column = column_new(TYPE_INT, WIDTH_NARROW, pack->rows, true);
        } else {
            *column = column_of_type(kind.type, pack->rows);
        }
        column->unit = kind.unit;
        column->source = kind.type == TYPE_TEXT ? source_retain(source) : NULL;
    }
    return true;
}

bool pack_read_columns(Source *source, Range *rest, Pack *pack) {
    size_t count = divide_up(pack->rows, CHUNK_ROWS);
    Block kinds;
    Block *chunks = memory_alloc(count, sizeof *chunks);
    bool is_whole = take_block(source, rest, &kinds) && is_intact(kinds, KINDS_BLOCK);
    for (size_t i = 0; is_whole && i < count; i++) {
        is_whole = take_block(source, rest, &chunks[i]);
    }
    Reading job = {source, pack, chunks, false};
    is_whole = is_whole && make_columns(source, kinds, pack);
    if (is_whole) {
        parallel_for(count, read_chunk, &job);
    }
    memory_free(chunks);
    is_whole = is_whole && !job.is_damaged;
    for (size_t i = 0; is_whole && i < pack->width; i++) {
        column_forget_nulls_if_none(&pack->columns[i]);
    }
    return is_whole;
}
