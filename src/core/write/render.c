#include "render.h"

#include <errno.h>
#include <stdatomic.h>

#include "lutra/parallel.h"

enum { ROWS_PER_CHUNK = 4096 };

typedef struct {
    FILE *file;
    Formatter *format;
    const void *context;
    /* No more chunks than jobs are under way, and they are consecutive, so they can take turns. */
    Buffer buffers[MAX_JOBS];
    size_t jobs, skip;
    atomic_int failure; /* an errno */
} Rendering;

static void format_chunk(void *context, size_t chunk) {
    Rendering *job = context;
    Buffer buffer = job->buffers[chunk % job->jobs];
    buffer.length = 0;
    if (parallel_cancelled()) {
        job->failure = ECANCELED;
    } else if (!job->failure) {
        job->format(job->context, chunk, &buffer);
    }
    job->buffers[chunk % job->jobs] = buffer;
}

static void write_chunk(void *context, size_t chunk) {
    Rendering *job = context;
    Text text = buffer_text(&job->buffers[chunk % job->jobs]);
    size_t skipped = min_size(job->skip, text.length);
    size_t length = text.length - skipped;
    job->skip -= skipped;
    if (!job->failure && fwrite(text.data + skipped, 1, length, job->file) != length) {
        job->failure = errno;
    }
}

bool render_chunks(FILE *file, size_t count, Formatter *format, const void *context, size_t skip,
                   Error *error) {
    Rendering job = {file, format, context, .jobs = (size_t)parallel_jobs(), .skip = skip};
    parallel_in_order(count, format_chunk, write_chunk, &job);
    for (size_t i = 0; i < job.jobs; i++) {
        buffer_free(&job.buffers[i]);
    }
    return !job.failure || error_set(error, "%s", strerror(job.failure));
}

static void format_rows(const void *context, size_t chunk, Buffer *buffer) {
    const Layout *layout = context;
    size_t end = min_size((chunk + 1) * ROWS_PER_CHUNK, layout->rows);
    Renderer renderer = {.layout = layout, .before = layout->between, .after = TEXT("")};
    for (size_t row = chunk * ROWS_PER_CHUNK; row < end; row++) {
        buffer_add(buffer, rendered(&renderer, (Range){row, end}));
    }
    renderer_free(&renderer);
}

/* Every item gets a separator before it, and the first one's is left out. */
bool write_layout(FILE *file, const Layout *layout, Error *error) {
    return render_chunks(file, divide_up(layout->rows, ROWS_PER_CHUNK), format_rows, layout,
                         layout->between.length, error);
}
