/* Parents come before their children, so every step here is a sweep, and depth has no limit. */
#include "lutra/memory.h"
#include "lutra/ops.h"

/* From 1, or 0 for a root. */
static inline int32_t parent_of(const Column *parents, size_t row) {
    int64_t cell;
    bool is_earlier = column_get(parents, row, &cell) && cell >= 1 && cell <= (int64_t)row;
    return is_earlier ? (int32_t)cell : 0;
}

/* A node's children are found by hashing. Most nodes have one, so the first is kept in the node. */
typedef struct {
    int32_t parent, group, first_child;
} Node;

typedef struct {
    Node *nodes; /* 0 stands above the roots */
    int32_t *slots;
    size_t count, mask;
} Paths;

static int32_t add_node(Paths *paths, int32_t parent, int32_t group) {
    paths->nodes[++paths->count] = (Node){parent, group, 0};
    return (int32_t)paths->count;
}

static int32_t child_of(Paths *paths, int32_t parent, int32_t group) {
    int32_t *first = &paths->nodes[parent].first_child;
    if (!*first) {
        *first = add_node(paths, parent, group);
    }
    if (paths->nodes[*first].group == group) {
        return *first;
    }
    uint64_t key = (uint64_t)parent << 32 | (uint32_t)group;
    size_t slot = (size_t)(key * 0x9e3779b97f4a7c15U >> 32) & paths->mask;
    for (; paths->slots[slot]; slot = (slot + 1) & paths->mask) {
        const Node *node = &paths->nodes[paths->slots[slot]];
        if (node->parent == parent && node->group == group) {
            return paths->slots[slot];
        }
    }
    paths->slots[slot] = add_node(paths, parent, group);
    return paths->slots[slot];
}

Column rows_by_path(const Column *parents, const Column *groups) {
    size_t rows = groups->count;
    size_t slots = 2;
    while (slots < rows + rows / 4 + 1) {
        slots *= 2;
    }
    Paths paths = {memory_alloc(rows + 1, sizeof(Node)), memory_zeroed(slots, sizeof(int32_t)), 0,
                   slots - 1};
    paths.nodes[0] = (Node){0, 0, 0};
    Column result = column_new_index(rows, rows);
    int32_t *numbers = result.cells;
    for (size_t row = 0; row < rows; row++) {
        int32_t parent = parent_of(parents, row);
        numbers[row] = child_of(&paths, parent ? numbers[parent - 1] : 0,
                                ((const int32_t *)groups->cells)[row]);
    }
    result.highest = paths.count;
    memory_free(paths.slots);
    memory_free(paths.nodes);
    return result;
}

static void count_sizes(const Column *parents, size_t rows, int32_t *sizes) {
    for (size_t row = 0; row < rows; row++) {
        sizes[row] = 1;
    }
    for (size_t row = rows; row-- > 0;) {
        int32_t parent = parent_of(parents, row);
        if (parent) {
            sizes[parent - 1] += sizes[row];
        }
    }
}

static void place_rows(const Column *parents, size_t rows, const Preorder *walk) {
    int32_t *depths = walk->depth.cells;
    int32_t *orders = walk->order.cells;
    const int32_t *sizes = walk->size.cells;
    int32_t *last_taken = memory_alloc(rows + 1, sizeof *last_taken); /* below each parent */
    last_taken[0] = 0;
    for (size_t row = 0; row < rows; row++) {
        int32_t parent = parent_of(parents, row);
        depths[row] = parent ? depths[parent - 1] + 1 : 0;
        orders[row] = last_taken[parent] + 1;
        last_taken[parent] += sizes[row];
        last_taken[row + 1] = orders[row];
    }
    memory_free(last_taken);
}

static void mark_repeats(const Column *groups, Preorder *walk) {
    size_t rows = groups->count;
    const int32_t *orders = walk->order.cells;
    const int32_t *sizes = walk->size.cells;
    int32_t *row_at = memory_alloc(rows + 1, sizeof *row_at);
    size_t *covered = memory_zeroed(groups->highest + 1, sizeof *covered); /* up to this place */
    for (size_t row = 0; row < rows; row++) {
        row_at[orders[row] - 1] = (int32_t)row;
    }
    for (size_t place = 0; place < rows; place++) {
        size_t row = (size_t)row_at[place];
        size_t *reach = &covered[((const int32_t *)groups->cells)[row]];
        column_set(&walk->is_repeated, row, place < *reach, true);
        if (place >= *reach) {
            *reach = place + (size_t)sizes[row];
        }
    }
    memory_free(covered);
    memory_free(row_at);
}

Preorder rows_in_preorder(const Column *parents, const Column *groups) {
    size_t rows = groups->count;
    Preorder walk = {column_new(TYPE_INT, WIDTH_NARROW, rows, false), column_new_index(rows, rows),
                     column_new(TYPE_INT, WIDTH_NARROW, rows, false),
                     column_new(TYPE_BOOL, WIDTH_BYTE, rows, false)};
    count_sizes(parents, rows, walk.size.cells);
    place_rows(parents, rows, &walk);
    mark_repeats(groups, &walk);
    return walk;
}
