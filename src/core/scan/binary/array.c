/* Cells that are arrays: items of one size, one after another. */
#include "lutra/record.h"

static ItemCount count_items(void *context, Parent parent) {
    size_t size = *(const size_t *)context;
    size_t bytes = parent.bytes.end - parent.bytes.start;
    return (ItemCount){bytes / size, bytes % size != 0};
}

static void fill_items(void *context, Parent parent, Range items, int64_t *spans) {
    size_t size = *(const size_t *)context;
    for (size_t item = items.start; item < items.end; item++) {
        spans[item] = span_cell(parent.bytes.start + (item - items.start) * size, size);
    }
}

static void prepare_nothing(void *context, size_t total) {
    (void)context;
    (void)total;
}

bool records_explode(size_t size, const Column *arrays, Items *items, Error *error) {
    ItemWalk walk = {&size, count_items, prepare_nothing, fill_items};
    return items_find(arrays, &walk, items, error);
}
