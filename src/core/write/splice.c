/* Copies a source with some lines replaced. Lines that stay never become rows. */
#include "lutra/memory.h"
#include "lutra/simd.h"
#include "render.h"

enum { CHUNK_BYTES = 1 << 18 };

typedef struct {
    const Source *source;
    const Range *chunks;
    const Column *spans;
    const Layout *layout;
} Splice;

static size_t span_start(const Column *spans, size_t row) {
    int64_t cell;
    column_get(spans, row, &cell);
    return span_range(cell).start;
}

static size_t first_row_from(const Column *spans, size_t offset) {
    size_t low = 0;
    for (size_t high = spans->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (span_start(spans, middle) < offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Only if the text `has_returns` does it need searching for them. */
static void copy_lines(Buffer *buffer, const char *at, const char *end, bool has_returns) {
    if (at == end) {
        return;
    }
    for (const char *mark; has_returns && (mark = memchr(at, '\r', (size_t)(end - at)));) {
        const char *after = mark;
        while (after < end && *after == '\r') {
            after++;
        }
        buffer_add(buffer, text_between(at, after == end || *after == '\n' ? mark : after));
        at = after;
    }
    buffer_add(buffer, text_between(at, end));
    if (end[-1] != '\n') {
        buffer_add_byte(buffer, '\n');
    }
}

/* Of the line that holds `place`. `first` starts a line, and so does `place`, as a rule. */
static inline const char *line_start(const char *first, const char *place) {
    if (place == first || place[-1] == '\n') {
        return place;
    }
    const char *newline = memrchr(first, '\n', (size_t)(place - first));
    return newline ? newline + 1 : first;
}

static void format_chunk(const void *context, size_t piece, Buffer *buffer) {
    const Splice *splice = context;
    const char *data = splice->source->data;
    Range chunk = splice->chunks[piece];
    const char *at = data + chunk.start;
    const char *end = data + chunk.end;
    bool has_returns = memchr(at, '\r', chunk.end - chunk.start);
    buffer_room(buffer, chunk.end - chunk.start);
    Renderer renderer = {splice->layout, .in_order = true};
    size_t last = first_row_from(splice->spans, chunk.end);
    for (size_t row = first_row_from(splice->spans, chunk.start); row < last; row++) {
        const char *span = data + span_start(splice->spans, row);
        if (span >= at) {
            const char *after = find_byte(span, end, '\n');
            copy_lines(buffer, at, line_start(at, span), has_returns);
            at = after < end ? after + 1 : end;
        }
        render_row(&renderer, buffer, row, TEXT(""), TEXT("\n"));
    }
    renderer_free(&renderer);
    copy_lines(buffer, at, end, has_returns);
}

static bool spans_ascend(const Column *spans) {
    size_t previous = 0;
    for (size_t row = 0; row < spans->count; row++) {
        int64_t cell;
        if (!column_get(spans, row, &cell) || span_range(cell).start < previous) {
            return false;
        }
        previous = span_range(cell).start;
    }
    return true;
}

bool write_splice(FILE *file, const Source *source, const Range *ranges, size_t range_count,
                  const Column *spans, const Layout *layout, Error *error) {
    if (spans->count > 0 && (spans->source != source || !spans_ascend(spans))) {
        return error_set(error, "the rows to replace must be lines of this source, in its order");
    }
    size_t count;
    Range *chunks = source_chunks(source, ranges, range_count, CHUNK_BYTES, &count);
    Splice splice = {source, chunks, spans, layout};
    bool written = render_pieces(file, count, format_chunk, &splice, 0, error);
    memory_free(chunks);
    return written;
}
