#include "lutra/split.h"

typedef struct {
    const Splitting *splitting;
    const Source *source;
} Job;

static bool is_exempt(const Job *job, Text rest) {
    Text mark = job->splitting->unless_before;
    return mark.length > 0 && mark.length <= rest.length &&
           memcmp(rest.data, mark.data, mark.length) == 0;
}

/* Where the piece that starts these bytes ends. */
static size_t end_of_piece(const Job *job, Range bytes) {
    const char *data = job->source->data;
    Text separator = job->splitting->separator;
    Text rest = text_between(data + bytes.start, data + bytes.end);
    for (const char *found; (found = text_find(rest, separator));) {
        rest = text_between(found + separator.length, data + bytes.end);
        if (!is_exempt(job, rest)) {
            return (size_t)(found - data);
        }
    }
    return bytes.end;
}

static ItemCount count_pieces(void *context, Parent parent) {
    const Job *job = context;
    size_t count = 0;
    for (Range rest = parent.bytes; rest.start <= rest.end; count++) {
        rest.start = end_of_piece(job, rest) + job->splitting->separator.length;
    }
    return (ItemCount){count, false};
}

static void prepare(void *context, size_t total) {
    (void)context;
    (void)total;
}

/* Another process may have changed a mapped file since the pieces were counted. */
static void fill(void *context, Parent parent, Range items, int64_t *spans) {
    const Job *job = context;
    Range rest = parent.bytes;
    for (size_t i = 0; i < items.end - items.start; i++) {
        size_t end = end_of_piece(job, rest);
        size_t item = job->splitting->is_backwards ? items.end - 1 - i : items.start + i;
        spans[item] = span_cell(rest.start, end - rest.start);
        rest.start = end < rest.end ? end + job->splitting->separator.length : end;
    }
}

bool split_texts(const Splitting *splitting, const Column *texts, Items *items, Error *error) {
    Job job = {splitting, texts->source};
    return items_find(texts, &(ItemWalk){&job, count_pieces, prepare, fill}, items, error);
}
