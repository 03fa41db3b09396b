/* Telling AddressSanitizer about memory that does not come from malloc. */
#ifndef LUTRA_SANITIZER_H
#define LUTRA_SANITIZER_H

#ifdef __SANITIZE_ADDRESS__
#define HAS_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define HAS_ASAN
#endif
#endif

#ifdef HAS_ASAN
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#define MAY_HOLD_POINTERS(start, size) __lsan_register_root_region(start, size)
#else
#define MAY_HOLD_POINTERS(start, size) ((void)0)
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

#endif
