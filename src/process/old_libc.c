/* The archive is linked against an old C library, with static libraries that were compiled against
 * a newer one. These are the functions that those call and it lacks. */
#ifdef LUTRA_OLD_LIBC

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>

int fcntl64(int file, int command, ...) {
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    return fcntl(file, command, argument);
}

void *reallocarray(void *memory, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes)) {
        errno = ENOMEM;
        return NULL;
    }
    return realloc(memory, bytes);
}

#else
typedef int NothingToAdd; /* C has no empty files */
#endif
