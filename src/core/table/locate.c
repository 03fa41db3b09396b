/* From a span to its file, line and offset. Nothing is kept for this while scanning. */
#include "lutra/column.h"
#include "lutra/memory.h"

enum { BLOCK = 4096 };

/* Counts newlines lazily, so that an early place in a large file is cheap. */
typedef struct {
    const Source *source;
    size_t *before_block;
    size_t blocks_known;
    size_t last_offset, last_count; /* the previous answer: places usually ascend */
} Newlines;

static size_t count_in(const Source *source, size_t start, size_t end) {
    return text_count_newlines(source_text(source, (Range){start, end}));
}

static size_t newlines_before(Newlines *lines, size_t offset) {
    size_t block = offset / BLOCK;
    for (size_t next = lines->blocks_known; next <= block; next = ++lines->blocks_known) {
        lines->before_block[next] = lines->before_block[next - 1] +
                                    count_in(lines->source, (next - 1) * BLOCK, next * BLOCK);
    }
    if (offset < lines->last_offset || lines->last_offset < block * BLOCK) {
        lines->last_offset = block * BLOCK;
        lines->last_count = lines->before_block[block];
    }
    lines->last_count += count_in(lines->source, lines->last_offset, offset);
    lines->last_offset = offset;
    return lines->last_count;
}

typedef struct {
    Newlines newlines;
    const Origin *origin; /* of the previous place */
    size_t before_origin; /* newlines */
} Locator;

static int64_t locate(Locator *locator, size_t offset, Place place) {
    const Source *source = locator->newlines.source;
    const Origin *origin = locator->origin;
    const Origin *end = source->origins + source->origin_count;
    if (!origin || offset < origin->start || (origin + 1 < end && offset >= origin[1].start)) {
        origin = locator->origin = source_origin(source, offset);
        if (place == PLACE_LINE) {
            locator->before_origin = newlines_before(&locator->newlines, origin->start);
        }
    }
    if (place != PLACE_LINE) {
        return place == PLACE_FILE ? origin->file : (int64_t)origin_offset(origin, offset);
    }
    size_t newlines = newlines_before(&locator->newlines, offset) - locator->before_origin;
    return origin->first_line + (int64_t)newlines;
}

Column column_locate(const Column *column, Place place) {
    const Source *source = column->source;
    if (place == PLACE_OFFSET && source->origin_count == 1 && source->origins->first_offset == 0 &&
        !source->origins->is_unpacked) {
        place = PLACE_POSITION;
    }
    Column result =
        place == PLACE_POSITION && source->size < INT32_MAX
            ? column_new(TYPE_INT, WIDTH_NARROW, column->count, true)
            : column_of_type(place == PLACE_FILE ? TYPE_SYMBOL : TYPE_INT, column->count);
    size_t *before_block = memory_alloc(column->source->size / BLOCK + 1, sizeof(size_t));
    before_block[0] = 0;
    Locator locator = {.newlines = {column->source, before_block, .blocks_known = 1}};
    Vector vector;
    for (size_t start = 0; start < column->count; start += BATCH) {
        size_t count = min_size(BATCH, column->count - start);
        column_read(column, start, count, &vector);
        for (size_t i = 0; i < count; i++) {
            vector.cells[i] = (int64_t)span_range(vector.cells[i]).start;
        }
        for (size_t i = 0; place != PLACE_POSITION && i < count; i++) {
            vector.cells[i] =
                vector.states[i] ? 0 : locate(&locator, (size_t)vector.cells[i], place);
        }
        column_write(&result, start, count, &vector);
    }
    memory_free(before_block);
    return result;
}
