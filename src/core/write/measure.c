/* How wide a layout's rows come out, for aligned text. */
#include <stdatomic.h>

#include "lutra/parallel.h"
#include "lutra/simd.h"
#include "render.h"

enum { ROWS_PER_MEASURE = 32768 };

typedef struct {
    const Layout *layout;
    atomic_size_t widest;
} Measurement;

/* The column of a layout that writes just one, if that is of symbols, or of plain integers. */
static const Column *only_column(const Layout *layout) {
    const Template *template = layout->templates;
    const Column *column = NULL;
    for (size_t i = 0; !layout->choice && i < template->count; i++) {
        const Part *part = &template->parts[i];
        Type type = part->column ? part->column->type : TYPE_NULL;
        bool integer = (type == TYPE_INT || type == TYPE_UINT) && part->style == STYLE_PLAIN;
        if (part->column && (column || !(integer || type == TYPE_SYMBOL))) {
            return NULL;
        }
        column = part->column ? part->column : column;
    }
    return column;
}

/* Cells of one class are equally wide: a symbol, or integers of one sign and number of digits. */
static inline int64_t width_class(Type type, int64_t cell) {
    bool negative = type == TYPE_INT && cell < 0;
    return type == TYPE_SYMBOL
               ? cell
               : 2 * (int64_t)digit_count(negative ? 0 - (uint64_t)cell : (uint64_t)cell) +
                     negative;
}

/* Whether all cells are from 0 up to `limit`, and null only if that is allowed. */
VECTORISED static bool all_within(const Vector *vector, size_t count, uint64_t limit, bool nulls) {
    uint64_t highest = 0;
    uint8_t states = 0;
    for (size_t i = 0; i < count; i++) {
        highest = (uint64_t)vector->cells[i] > highest ? (uint64_t)vector->cells[i] : highest;
        states |= vector->states[i];
    }
    return highest < limit && (nulls || !states);
}

VECTORISED static bool small_within(const Column *column, size_t start, size_t count,
                                    uint64_t limit, bool nulls) {
    int32_t room[BATCH];
    const int32_t *cells = column_read_small(column, start, count, room);
    uint32_t highest = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t cell = nulls && cells[i] == NARROW_NULL ? 0 : (uint32_t)cells[i];
        highest = cell > highest ? cell : highest;
    }
    return highest < limit && highest <= INT32_MAX;
}

/* Writes only the cells of a class that was not seen lately. A batch of integers with no more
 * digits than were seen is passed over. */
static size_t width_by_class(Renderer *renderer, const Column *column, Range rows) {
    enum { REMEMBERED = 256, NULL_CLASS = -1 };
    int64_t seen[REMEMBERED] = {0};
    uint64_t limit = 0;
    size_t widest = 0;
    Vector vector;
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        size_t count = min_size(BATCH, rows.end - start);
        bool has_seen_null = seen[REMEMBERED - 1] == NULL_CLASS;
        if (column_is_small(column) && small_within(column, start, count, limit, has_seen_null)) {
            continue;
        }
        column_read(column, start, count, &vector);
        count = all_within(&vector, count, limit, has_seen_null) ? 0 : count;
        for (size_t i = 0; i < count; i++) {
            int64_t cell = vector.cells[i];
            int64_t class = vector.states[i] ? NULL_CLASS : width_class(column->type, cell);
            if (seen[class & (REMEMBERED - 1)] != class) {
                seen[class & (REMEMBERED - 1)] = class;
                Range row = {start + i, start + i + 1};
                widest = max_size(widest, display_width(rendered(renderer, row)));
                bool counts = column->type != TYPE_SYMBOL && class != NULL_CLASS && cell >= 0;
                limit =
                    max_size(limit, counts ? power_of_ten((int)digit_count((uint64_t)cell)) : 0);
            }
        }
    }
    return widest;
}

static void measure_rows(void *context, size_t chunk) {
    Measurement *job = context;
    Range rows = {chunk * ROWS_PER_MEASURE,
                  min_size((chunk + 1) * ROWS_PER_MEASURE, job->layout->rows)};
    const Column *column = only_column(job->layout);
    Renderer renderer = {.layout = job->layout, .before = TEXT(""), .after = TEXT("")};
    size_t widest = column ? width_by_class(&renderer, column, rows) : 0;
    for (size_t row = rows.start; !column && row < rows.end; row++) {
        widest = max_size(widest, display_width(rendered(&renderer, (Range){row, rows.end})));
    }
    renderer_free(&renderer);
    size_t known = job->widest;
    while (widest > known && !atomic_compare_exchange_weak(&job->widest, &known, widest)) {
    }
}

size_t layout_width(const Layout *layout) {
    Measurement job = {.layout = layout};
    parallel_for(divide_up(layout->rows, ROWS_PER_MEASURE), measure_rows, &job);
    return job.widest;
}
