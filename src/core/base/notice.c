#include "lutra/notice.h"

#include <stdatomic.h>

static atomic_uint posted;

void notice_post(Notice notice) {
    unsigned bit = 1U << notice;
    if (!(atomic_load_explicit(&posted, memory_order_relaxed) & bit)) {
        atomic_fetch_or(&posted, bit);
    }
}

unsigned notices_take(void) {
    return atomic_exchange(&posted, 0);
}
