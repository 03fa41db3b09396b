/* For each row of one table, the innermost span of another's around it. */
#include "lutra/memory.h"
#include "timeline.h"

/* Each group's spans form a stack. One that has ended is dropped only when it comes to the top. */
static void sweep(Timeline instants, Timeline spans, size_t highest_group, int32_t *found) {
    const Span **tops = memory_zeroed(highest_group + 1, sizeof(const Span *));
    const Span **below = memory_alloc(spans.count + 1, sizeof(const Span *));
    const Span *next = spans.spans;
    for (size_t i = 0; i < instants.count; i++) {
        Span instant = instants.spans[i];
        for (; next < spans.spans + spans.count && next->start <= instant.start; next++) {
            below[next - spans.spans] = tops[next->group];
            tops[next->group] = next;
        }
        const Span *top = tops[instant.group];
        while (top && top->stop <= instant.start) {
            top = below[top - spans.spans];
        }
        tops[instant.group] = top;
        found[instant.row - 1] = top ? top->row : NARROW_NULL;
    }
    memory_free((void *)below);
    memory_free((void *)tops);
}

bool spans_enclosing(Spans left, Spans right, Column *rows, Error *error) {
    Spans tables[] = {left, right};
    Timeline lines[2];
    if (!timelines_of(tables, 2, ALL_LONGEST_FIRST, false, lines, error)) {
        return false;
    }
    *rows = column_new_index(left.starts->count, right.starts->count);
    column_clear(rows, 0, rows->count);
    sweep(lines[0], lines[1], right.groups->highest, rows->cells);
    timeline_free(&lines[0]);
    timeline_free(&lines[1]);
    return true;
}
