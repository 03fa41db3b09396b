#include "spool.h"

#include <unistd.h>

#include "lutra/parallel.h"

bool spool_write(int spool, Text text, Error *error) {
    for (size_t done = 0; done < text.length;) {
        if (parallel_cancelled()) {
            return error_set(error, "interrupted");
        }
        ssize_t written = write(spool, text.data + done, text.length - done);
        if (written < 0) {
            return temporary_failed(error);
        }
        done += (size_t)written;
    }
    return true;
}

Source *spool_source(Filler *fill, void *input, Origin origin, Error *error) {
    int spool = temporary_open(error);
    if (spool < 0) {
        return NULL;
    }
    Source *source = fill(input, spool, error)
                         ? source_map(spool, (size_t)lseek(spool, 0, SEEK_CUR), origin, error)
                         : NULL;
    close(spool);
    return source;
}
