#include "render.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "lutra/memory.h"
#include "lutra/parallel.h"

enum { ROWS_PER_PIECE = 1024 };

static void pad(Buffer *buffer, size_t start, int width) {
    size_t length = buffer->length - start;
    size_t used = display_width((Text){buffer_room(buffer, 0) - length, length});
    size_t spaces = (size_t)abs(width) - min_size(used, (size_t)abs(width));
    char *end = buffer_room(buffer, spaces);
    if (width > 0) {
        end = memmove(end - length + spaces, end - length, length);
        end -= spaces;
    }
    memset(end, ' ', spaces);
    buffer->length += spaces;
}

static void trim_line(Buffer *buffer, size_t start) {
    while (buffer->length > start && buffer->data[buffer->length - 1] == ' ') {
        buffer->length--;
    }
}

static const Template *template_of(const Layout *layout, size_t row) {
    int64_t choice = 1;
    bool chosen = !layout->choice || column_get(layout->choice, row, &choice);
    return chosen && choice >= 1 && (size_t)choice <= layout->template_count
               ? &layout->templates[choice - 1]
               : NULL;
}

/* Copying a fixed size needs no call. */
static inline void add_literal(Buffer *buffer, Text literal) {
    if (literal.length > TEXT_PADDING) {
        buffer_add(buffer, literal);
        return;
    }
    memcpy(buffer_room(buffer, TEXT_PADDING), literal.data, TEXT_PADDING);
    buffer->length += literal.length;
}

/* Most cells are small numbers, written plainly and perhaps aligned to the right. */
static inline bool add_plain_number(Buffer *buffer, const Part *part, size_t row) {
    enum { ROOM = 32 };
    Type type = part->column->type;
    int64_t cell;
    if ((type != TYPE_INT && type != TYPE_UINT) || part->style != STYLE_PLAIN ||
        part->suffix.length || (unsigned)part->width > ROOM ||
        !column_get(part->column, row, &cell) || cell < 0) {
        return false;
    }
    size_t digits = digit_count((uint64_t)cell);
    size_t width = digits > (size_t)part->width ? digits : (size_t)part->width;
    char *at = memset(buffer_room(buffer, ROOM), ' ', ROOM);
    put_digits(at + width - digits, (uint64_t)cell, digits);
    buffer->length += width;
    return true;
}

static inline void render_part(Buffer *buffer, const Part *part, size_t row) {
    add_literal(buffer, part->literal);
    if (part->column && !add_plain_number(buffer, part, row)) {
        size_t start = buffer->length;
        write_cell(buffer, part, row);
        if (part->width) {
            pad(buffer, start, part->width);
        }
    }
}

void render_row(Buffer *buffer, const Layout *layout, size_t row, Text before, Text after) {
    const Template *template = template_of(layout, row);
    size_t start = buffer->length;
    for (size_t i = 0; template && i < template->count; i++) {
        const Part *part = &template->parts[i];
        if (part->starts_item) {
            buffer_add(buffer, before);
        }
        if (layout->trim && part->literal.length > 0 && part->literal.data[0] == '\n') {
            trim_line(buffer, start);
        }
        render_part(buffer, part, row);
        if (i + 1 == template->count || part[1].starts_item) {
            buffer_add(buffer, after);
        }
    }
}

typedef struct {
    FILE *file;
    Formatter *format;
    const void *context;
    /* No more pieces than jobs are under way, and they are consecutive, so they can take turns. */
    Buffer buffers[MAX_JOBS];
    size_t jobs, skip;
    atomic_int failure; /* an errno */
} Rendering;

static void format_piece(void *context, size_t piece) {
    Rendering *job = context;
    Buffer buffer = job->buffers[piece % job->jobs];
    buffer.length = 0;
    if (!job->failure) {
        job->format(job->context, piece, &buffer);
    }
    job->buffers[piece % job->jobs] = buffer;
}

static void write_piece(void *context, size_t piece) {
    Rendering *job = context;
    Text text = buffer_text(&job->buffers[piece % job->jobs]);
    size_t skipped = min_size(job->skip, text.length);
    size_t length = text.length - skipped;
    job->skip -= skipped;
    if (!job->failure && fwrite(text.data + skipped, 1, length, job->file) != length) {
        job->failure = errno;
    }
}

bool render_pieces(FILE *file, size_t count, Formatter *format, const void *context, size_t skip,
                   Error *error) {
    Rendering job = {file, format, context, .jobs = (size_t)parallel_jobs(), .skip = skip};
    parallel_in_order(count, format_piece, write_piece, &job);
    for (size_t i = 0; i < job.jobs; i++) {
        buffer_free(&job.buffers[i]);
    }
    return !job.failure || error_set(error, "%s", strerror(job.failure));
}

static void format_rows(const void *context, size_t piece, Buffer *buffer) {
    const Layout *layout = context;
    size_t end = min_size((piece + 1) * ROWS_PER_PIECE, layout->rows);
    for (size_t row = piece * ROWS_PER_PIECE; row < end; row++) {
        render_row(buffer, layout, row, layout->between, TEXT(""));
    }
}

/* Every item gets a separator before it, and the first one's is left out. */
bool write_layout(FILE *file, const Layout *layout, Error *error) {
    return render_pieces(file, piece_count(layout->rows, ROWS_PER_PIECE), format_rows, layout,
                         layout->between.length, error);
}
