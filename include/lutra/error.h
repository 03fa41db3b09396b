/* How the core reports a failing world. It prints nothing itself. */
#ifndef LUTRA_ERROR_H
#define LUTRA_ERROR_H

#include <stdbool.h>

typedef struct {
    char message[512];
} Error;

/* Always returns false, so that a caller can `return error_set(...)`. */
bool error_set(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
