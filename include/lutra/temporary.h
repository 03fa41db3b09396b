/* Unlinked files under TMPDIR. */
#ifndef LUTRA_TEMPORARY_H
#define LUTRA_TEMPORARY_H

#include "lutra/error.h"

/* A descriptor, or -1. */
int temporary_open(Error *error);
/* Says that such a file could not be written, for the cause in `errno`. Returns false. */
bool temporary_failed(Error *error);

#endif
