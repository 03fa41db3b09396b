/* Several files as one source. They are copied end to end, so none has to stay open. */
#include <unistd.h>

#include "lutra/memory.h"
#include "spool.h"

bool joint_add(Joint *joint, const Source *source, Range range, Error *error) {
    if (!joint->is_open && (joint->spool = temporary_open(error)) < 0) {
        return false;
    }
    joint->is_open = true;
    const Origin *from = source_origin(source, range.start);
    Origin origin = {joint->size, from->file, from->first_line, range.start - from->start};
    buffer_add(&joint->origins, (Text){(const char *)&origin, sizeof origin});
    joint->size += range.end - range.start;
    return spool_write(joint->spool, source_text(source, range), error);
}

Source *joint_source(const Joint *joint, Error *error) {
    Source *source = source_map(joint->spool, joint->size, (Origin){0}, error);
    if (source) {
        source->origins = memory_resize(source->origins, joint->origins.length, 1);
        source->origin_count = joint->origins.length / sizeof(Origin);
        memcpy(source->origins, joint->origins.data, joint->origins.length);
    }
    return source;
}

void joint_free(Joint *joint) {
    if (joint->is_open) {
        close(joint->spool);
    }
    buffer_free(&joint->origins);
    *joint = (Joint){0};
}
