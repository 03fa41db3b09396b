/* Several files as one source. They are copied end to end, so none has to stay open. */
#include <unistd.h>

#include "lutra/memory.h"
#include "spool.h"

bool chain_add(Chain *chain, const Source *source, Range range, Error *error) {
    if (!chain->is_open && (chain->spool = temporary_open(error)) < 0) {
        return false;
    }
    chain->is_open = true;
    const Origin *from = source_origin(source, range.start);
    Origin origin = {chain->size, from->file, from->first_line, range.start - from->start};
    LIST_ADD(&chain->origins, origin);
    chain->size += range.end - range.start;
    return spool_write(chain->spool, source_text(source, range), error);
}

Source *chain_source(const Chain *chain, Error *error) {
    Source *source = source_map(chain->spool, chain->size, (Origin){0}, error);
    if (source) {
        source->origins = memory_resize(source->origins, chain->origins.count, sizeof(Origin));
        source->origin_count = chain->origins.count;
        memcpy(source->origins, chain->origins.items, chain->origins.count * sizeof(Origin));
    }
    return source;
}

void chain_free(Chain *chain) {
    if (chain->is_open) {
        close(chain->spool);
    }
    LIST_FREE(&chain->origins);
    *chain = (Chain){0};
}
