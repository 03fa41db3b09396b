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

/* For a separator, which is a byte or two and not padded. */
static inline void add_short(Buffer *buffer, Text text) {
    for (size_t i = 0; i < text.length; i++) {
        buffer_add_byte(buffer, text.data[i]);
    }
}

/* Most cells are small numbers, written plainly and perhaps aligned to the right. */
static inline bool add_plain_number(Buffer *buffer, const Part *part, size_t row) {
    int64_t cell;
    if (!column_get(part->column, row, &cell) || cell < 0) {
        return false;
    }
    size_t digits = digit_count((uint64_t)cell);
    size_t width = digits > (size_t)part->width ? digits : (size_t)part->width;
    char *at = memset(buffer_room(buffer, TEXT_PADDING), ' ', TEXT_PADDING);
    put_digits(at + width - digits, (uint64_t)cell, digits);
    buffer->length += width;
    return true;
}

static void add_cell(Buffer *buffer, const Part *part, size_t row) {
    size_t start = buffer->length;
    write_cell(buffer, part, row);
    if (part->width) {
        pad(buffer, start, part->width);
    }
}

/* A symbol that a part has escaped and padded lately. */
typedef struct {
    uint64_t key; /* the part's serial number and the symbol */
    size_t length;
    char text[48];
} Written;

static inline void add_symbol(Buffer *buffer, const Part *part, size_t row) {
    enum { SLOT_BITS = 10 };
    static _Thread_local Written recent[1 << SLOT_BITS];
    int64_t cell;
    column_get(part->column, row, &cell);
    uint64_t key = (uint64_t)part->serial << 32 | (uint32_t)cell;
    Written *written = &recent[key * 0x9e3779b97f4a7c15U >> (64 - SLOT_BITS)];
    size_t start = buffer->length;
    if (written->key == key) {
        memcpy(buffer_room(buffer, sizeof written->text), written->text, sizeof written->text);
        buffer->length += written->length;
        return;
    }
    add_cell(buffer, part, row);
    if (buffer->length - start <= sizeof written->text) {
        *written = (Written){key, .length = buffer->length - start};
        memcpy(written->text, buffer->data + start, written->length);
    }
}

void part_prepare(Part *part) {
    static uint32_t serial;
    Type type = part->column ? part->column->type : TYPE_NULL;
    part->serial = ++serial;
    part->is_symbol = type == TYPE_SYMBOL && !part->syntax;
    part->is_plain_number = (type == TYPE_INT || type == TYPE_UINT) && part->style == STYLE_PLAIN &&
                            part->suffix.length == 0 && !part->plus &&
                            (unsigned)part->width <= TEXT_PADDING;
}

void render_row(Buffer *buffer, const Layout *layout, size_t row, Text before, Text after) {
    const Template *template = template_of(layout, row);
    size_t start = buffer->length;
    const Part *end = template ? template->parts + template->count : NULL;
    for (const Part *part = template ? template->parts : NULL; part != end; part++) {
        if (part->starts_item) {
            add_short(buffer, part == template->parts ? TEXT("") : after);
            add_short(buffer, before);
        }
        if (layout->trim && part->literal.data[0] == '\n') {
            trim_line(buffer, start);
        }
        add_literal(buffer, part->literal);
        if (part->is_symbol) {
            add_symbol(buffer, part, row);
        } else if (part->column &&
                   !(part->is_plain_number && add_plain_number(buffer, part, row))) {
            add_cell(buffer, part, row);
        }
    }
    if (template && template->count > 0) {
        add_short(buffer, after);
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
    if (parallel_cancelled()) {
        job->failure = ECANCELED;
    } else if (!job->failure) {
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
