#include "lutra/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

bool temporary_failed(Error *error) {
    return error_set(error, "cannot write a temporary file in %s: %s; set TMPDIR to another folder",
                     temporary_folder(), strerror(errno));
}

int temporary_open(Error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/lutra-XXXXXX", temporary_folder());
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0) {
        temporary_failed(error);
    } else {
        unlink(path);
    }
    return file;
}
