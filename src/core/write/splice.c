/* Copies a source with some lines replaced. Lines that stay never become rows. */
#include <stdatomic.h>

#include "lutra/memory.h"
#include "lutra/parallel.h"
#include "lutra/simd.h"
#include "render.h"

enum { CHUNK_BYTES = 1 << 19 };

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

/* Copying a fixed size needs no call. */
INLINE void add_line(Buffer *buffer, Text text, size_t readable) {
    enum { USUAL = 64 };
    if (text.length <= USUAL && readable >= USUAL) {
        copy_blocks(buffer_room(buffer, USUAL), text.data, USUAL);
        buffer->length += text.length;
    } else {
        buffer_add(buffer, text);
    }
}

VECTORISED static void format_chunk(const void *context, size_t index, Buffer *buffer) {
    const Splice *splice = context;
    const char *data = splice->source->data;
    Range chunk = splice->chunks[index];
    const char *at = data + chunk.start;
    const char *end = data + chunk.end;
    bool has_returns = memchr(at, '\r', chunk.end - chunk.start);
    buffer_room(buffer, chunk.end - chunk.start);
    Renderer renderer = {.layout = splice->layout, .before = TEXT(""), .after = TEXT("\n")};
    Range rows = {first_row_from(splice->spans, chunk.start),
                  first_row_from(splice->spans, chunk.end)};
    for (Vector spans; rows.start < rows.end; rows.start = renderer.block.end) {
        render_block(&renderer, rows);
        size_t count = renderer.block.end - rows.start;
        column_read(splice->spans, rows.start, count, &spans);
        for (size_t i = 0; i < count; i++) {
            const char *span = data + span_range(spans.cells[i]).start;
            if (span >= at) {
                const char *start = line_start(at, span);
                if (has_returns) {
                    copy_lines(buffer, at, start, true);
                } else {
                    add_line(buffer, text_between(at, start), (size_t)(end - at));
                }
                const char *after = find_byte(span, end, '\n');
                at = after < end ? after + 1 : end;
            }
            add_line(buffer, buffer_text(&renderer.lines[i]), renderer.lines[i].capacity);
        }
    }
    renderer_free(&renderer);
    copy_lines(buffer, at, end, has_returns);
}

typedef struct {
    const Column *spans;
    atomic_bool are_disordered;
} Ordering;

VECTORISED static void check_order(void *context, Range rows) {
    Ordering *job = context;
    Vector spans;
    for (size_t start = rows.start; start < rows.end; start += BATCH - 1) {
        size_t count = min_size(BATCH, job->spans->count - start);
        column_read(job->spans, start, count, &spans);
        int64_t descents = 0;
        for (size_t i = 1; i < count; i++) {
            descents |=
                (int64_t)(span_range(spans.cells[i]).start - span_range(spans.cells[i - 1]).start);
        }
        if (descents < 0 || memchr(spans.states, CELL_NULL, count)) {
            job->are_disordered = true;
        }
    }
}

static bool spans_ascend(const Column *spans) {
    Ordering job = {.spans = spans};
    parallel_for_rows((Range){0, spans->count}, check_order, &job);
    return !job.are_disordered;
}

bool write_splice(FILE *file, const Source *source, const Range *ranges, size_t range_count,
                  const Column *spans, const Layout *layout, Error *error) {
    if (spans->count > 0 && (spans->source != source || !spans_ascend(spans))) {
        return error_set(error, "the rows to replace must be lines of this source, in its order");
    }
    size_t count;
    Range *chunks = source_chunks(source, ranges, range_count, CHUNK_BYTES, &count);
    Splice splice = {source, chunks, spans, layout};
    bool written = render_chunks(file, count, format_chunk, &splice, 0, error);
    memory_free(chunks);
    return written;
}
