#include "spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lutra/parallel.h"

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static bool spool_failed(Error *error) {
    return error_set(error, "cannot write a temporary file in %s: %s; set TMPDIR to another folder",
                     temporary_folder(), strerror(errno));
}

bool spool_write(int spool, Text text, Error *error) {
    for (size_t done = 0; done < text.length;) {
        if (parallel_cancelled()) {
            return error_set(error, "interrupted");
        }
        ssize_t written = write(spool, text.data + done, text.length - done);
        if (written < 0) {
            return spool_failed(error);
        }
        done += (size_t)written;
    }
    return true;
}

int spool_open(Error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/lutra-XXXXXX", temporary_folder());
    int spool = mkostemp(path, O_CLOEXEC);
    if (spool < 0) {
        spool_failed(error);
    } else {
        unlink(path);
    }
    return spool;
}

Source *spool_source(Filler *fill, void *input, Origin origin, Error *error) {
    int spool = spool_open(error);
    if (spool < 0) {
        return NULL;
    }
    Source *source = fill(input, spool, error)
                         ? source_map(spool, (size_t)lseek(spool, 0, SEEK_CUR), origin, error)
                         : NULL;
    close(spool);
    return source;
}
