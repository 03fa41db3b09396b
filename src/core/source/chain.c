/* Several files as one source. They are copied end to end, so none has to stay open. */
#include "lutra/memory.h"
#include "lutra/parallel.h"
#include "spool.h"

/* A process may map only so many files, so that many parts are copied into one. */
enum { MOST_MAPPED = 1024, COPIED_AT_ONCE = 1 << 21 };

typedef struct {
    char *to;
    Text from;
} Copy;

static void copy_task(void *context, size_t index) {
    const Copy *copy = (const Copy *)context + index;
    memcpy(copy->to, copy->from.data, copy->from.length);
}

static void release_from(Chain *chain, size_t first) {
    while (chain->links.count > first) {
        source_release(chain->links.items[--chain->links.count].source);
    }
}

/* The links from `first` on as one source, which takes their place in the chain. */
static Source *merge(Chain *chain, size_t first) {
    size_t size = 0;
    for (size_t i = first; i < chain->links.count; i++) {
        size += chain->links.items[i].text.length;
    }
    Source *source = source_in_memory(size, (Origin){0});
    LIST_OF(Copy) copies = {0};
    char *to = (char *)source->data;
    for (size_t i = first; i < chain->links.count; i++) {
        Text text = chain->links.items[i].text;
        for (size_t at = 0; at < text.length; at += COPIED_AT_ONCE) {
            Text part = {text.data + at, min_size(COPIED_AT_ONCE, text.length - at)};
            LIST_ADD(&copies, (Copy){to + at, part});
        }
        to += text.length;
    }
    parallel_for(copies.count, copy_task, copies.items);
    LIST_FREE(&copies);
    release_from(chain, first);
    LIST_ADD(&chain->links, (ChainLink){source, {source->data, size}});
    chain->merged = chain->links.count;
    return source;
}

bool chain_add(Chain *chain, Source *source, Range range, Error *error) {
    const Origin *from = source_origin(source, range.start);
    Origin origin = {chain->size, from->file, from->first_line,
                     .first_offset = range.start - from->start};
    LIST_ADD(&chain->origins, origin);
    LIST_ADD(&chain->links, (ChainLink){source_retain(source), source_text(source, range)});
    chain->size += range.end - range.start;
    if (!source_may_hold(chain->size, error)) {
        return false;
    }
    if (chain->links.count - chain->merged == MOST_MAPPED) {
        merge(chain, chain->merged);
    }
    return true;
}

Source *chain_source(Chain *chain) {
    Source *source = source_retain(merge(chain, 0));
    source->origins = memory_resize(source->origins, chain->origins.count, sizeof(Origin));
    source->origin_count = chain->origins.count;
    memcpy(source->origins, chain->origins.items, chain->origins.count * sizeof(Origin));
    return source;
}

void chain_free(Chain *chain) {
    release_from(chain, 0);
    LIST_FREE(&chain->links);
    LIST_FREE(&chain->origins);
    *chain = (Chain){0};
}
