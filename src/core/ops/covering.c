/* For each row of one table, the latest range of another's that holds its address. The ranges' ends
 * cut the addresses into intervals, which are the leaves of a segment tree. A range is written on
 * the few nodes that make it up, so an address finds the latest on the way from its leaf to the
 * root.
 */
#include <stdlib.h>

#include "lutra/memory.h"
#include "timeline.h"

typedef struct {
    uint64_t address;
    int32_t group;
    bool is_past; /* it lies after the highest address */
} Edge;

typedef struct {
    Edge *edges; /* ascending; each starts an interval */
    size_t count;
    uint32_t *latest; /* for each node, a range's place in its timeline from 1, or 0 */
} Tree;

static inline bool is_before(Edge a, Edge b) {
    if (a.group != b.group) {
        return a.group < b.group;
    }
    return a.is_past != b.is_past ? b.is_past : a.address < b.address;
}

static int compare_edges(const void *left, const void *right) {
    Edge a = *(const Edge *)left;
    Edge b = *(const Edge *)right;
    return is_before(b, a) - is_before(a, b);
}

/* False if the range is null. */
static bool edges_of(Addresses ranges, Span span, Edge *edges) {
    int64_t address;
    int64_t size;
    if (!column_get(ranges.addresses, (size_t)span.row - 1, &address) ||
        !column_get(ranges.sizes, (size_t)span.row - 1, &size) ||
        (ranges.sizes->type == TYPE_INT && size < 0)) {
        return false;
    }
    uint64_t end = (uint64_t)address + (uint64_t)size;
    bool is_past = end < (uint64_t)address;
    edges[0] = (Edge){(uint64_t)address, span.group, false};
    edges[1] = (Edge){is_past ? 0 : end, span.group, is_past};
    return true;
}

static Tree tree_of(Addresses ranges, Timeline line) {
    Tree tree = {memory_alloc(2 * line.count + 1, sizeof(Edge)), 0, NULL};
    for (size_t i = 0; i < line.count; i++) {
        tree.count += edges_of(ranges, line.spans[i], tree.edges + tree.count) ? 2 : 0;
    }
    qsort(tree.edges, tree.count, sizeof(Edge), compare_edges);
    tree.latest = memory_zeroed(2 * tree.count + 1, sizeof *tree.latest);
    return tree;
}

/* How many edges are not after this one. The last of them starts its interval. */
static size_t edges_until(const Tree *tree, Edge edge) {
    size_t low = 0;
    for (size_t high = tree->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (is_before(edge, tree->edges[middle])) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

static void add_range(Tree *tree, const Edge *edges, uint32_t place) {
    size_t low = tree->count + edges_until(tree, edges[0]) - 1;
    size_t high = tree->count + edges_until(tree, edges[1]) - 1;
    for (; low < high; low /= 2, high /= 2) {
        if (low % 2) {
            tree->latest[low++] = place;
        }
        if (high % 2) {
            tree->latest[--high] = place;
        }
    }
}

static uint32_t latest_at(const Tree *tree, Edge edge) {
    size_t until = edges_until(tree, edge);
    uint32_t latest = 0;
    for (size_t node = until ? tree->count + until - 1 : 0; node > 0; node /= 2) {
        latest = tree->latest[node] > latest ? tree->latest[node] : latest;
    }
    return latest;
}

static void sweep(const Timeline *lines, Addresses left, Addresses right, int32_t *found) {
    Timeline ranges = lines[1];
    Tree tree = tree_of(right, ranges);
    size_t added = 0;
    for (size_t i = 0; i < lines[0].count; i++) {
        Span instant = lines[0].spans[i];
        for (; added < ranges.count && ranges.spans[added].start <= instant.start; added++) {
            Edge edges[2];
            if (edges_of(right, ranges.spans[added], edges)) {
                add_range(&tree, edges, (uint32_t)added + 1);
            }
        }
        int64_t address;
        if (column_get(left.addresses, (size_t)instant.row - 1, &address)) {
            uint32_t place = latest_at(&tree, (Edge){(uint64_t)address, instant.group, false});
            found[instant.row - 1] = place ? ranges.spans[place - 1].row : NARROW_NULL;
        }
    }
    memory_free(tree.edges);
    memory_free(tree.latest);
}

bool spans_covering(Addresses left, Addresses right, Column *rows, Error *error) {
    Spans tables[] = {left.times, right.times};
    Timeline lines[2];
    if (!timelines_of(tables, 2, ALL_IN_ROW_ORDER, false, lines, error)) {
        return false;
    }
    *rows = column_new_index(left.addresses->count, right.addresses->count);
    column_clear(rows, 0, rows->count);
    sweep(lines, left, right, rows->cells);
    timeline_free(&lines[0]);
    timeline_free(&lines[1]);
    return true;
}
