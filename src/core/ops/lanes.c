/* Puts spans on lanes, so that those of one lane nest. A lane is a stack of its open spans,
 * threaded through the rows. */
#include "lutra/memory.h"
#include "lutra/ops.h"

/* Only so many lanes are searched for the first that fits. The others are tried in turn, one for
 * each span, so that thousands of spans at once do not take quadratic time. */
enum { SEARCHED = 64 };

typedef struct {
    int64_t stop, depth;
    int32_t below; /* the row under it on its lane, from 1, or 0 */
} Open;

typedef struct {
    Open *open; /* by row, from 1 */
    int32_t *tops;
    size_t count, turn;
} Lanes;

static bool takes(const Lanes *lanes, size_t lane, int64_t start, Open span) {
    int32_t *top = &lanes->tops[lane];
    while (*top && lanes->open[*top].stop <= start) {
        *top = lanes->open[*top].below;
    }
    return !*top || (lanes->open[*top].stop >= span.stop && lanes->open[*top].depth < span.depth);
}

static size_t lane_for(Lanes *lanes, int64_t start, Open span) {
    for (size_t lane = 0; lane < lanes->count && lane < SEARCHED; lane++) {
        if (takes(lanes, lane, start, span)) {
            return lane;
        }
    }
    if (lanes->count > SEARCHED) {
        size_t lane = SEARCHED + lanes->turn++ % (lanes->count - SEARCHED);
        if (takes(lanes, lane, start, span)) {
            return lane;
        }
    }
    lanes->tops[lanes->count] = 0;
    return lanes->count++;
}

Column rows_on_lanes(const Column *groups, const Column *starts, const Column *stops,
                     const Column *depths) {
    size_t rows = groups->count;
    Column keys[] = {*groups, *starts, *stops, *depths};
    Column order = rows_sorted(keys, (bool[]){false, false, true, false}, 4, rows);
    Column result = column_new(TYPE_INT, WIDTH_NARROW, rows, true);
    Lanes lanes = {memory_alloc(rows + 1, sizeof(Open)),
                   .tops = memory_alloc(rows, sizeof(int32_t))};
    int32_t group = 0;
    for (size_t i = 0; i < rows; i++) {
        size_t row = (size_t)((const int32_t *)order.cells)[i] - 1;
        if (((const int32_t *)groups->cells)[row] != group) {
            group = ((const int32_t *)groups->cells)[row];
            lanes.count = lanes.turn = 0;
        }
        int64_t start;
        Open span = {0};
        if (!column_get(starts, row, &start) || !column_get(stops, row, &span.stop)) {
            column_set(&result, row, 0, false);
            continue;
        }
        span.depth = column_get(depths, row, &span.depth) ? span.depth : (int64_t)i;
        size_t lane = lane_for(&lanes, start, span);
        span.below = lanes.tops[lane];
        lanes.open[row + 1] = span;
        lanes.tops[lane] = (int32_t)row + 1;
        column_set(&result, row, (int64_t)lane + 1, true);
    }
    memory_free(lanes.open);
    memory_free(lanes.tops);
    column_release(&order);
    return result;
}
