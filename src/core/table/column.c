#include "lutra/column.h"

#include "lutra/memory.h"
#include "lutra/parallel.h"
#include "lutra/simd.h"

/* Stands before shared storage. Storage of symbols is in a ring, so that a sweep can spare them. */
typedef struct Shared {
    _Alignas(16) size_t references;
    size_t symbols; /* how many it holds */
    struct Shared *before, *after;
} Shared;

static Shared ring = {.before = &ring, .after = &ring};

static void *shared_new(size_t size) {
    /* A leak checker takes a pointer past the end of its block for a lost block. */
    Shared *shared = memory_alloc(sizeof(Shared) + (size ? size : 1), 1);
    *shared = (Shared){.references = 1, .before = shared, .after = shared};
    return shared + 1;
}

static void *shared_symbols(size_t count) {
    Shared *shared = (Shared *)shared_new(count * sizeof(Symbol)) - 1;
    *shared = (Shared){1, count, ring.before, &ring};
    ring.before->after = shared;
    ring.before = shared;
    return shared + 1;
}

void columns_mark_symbols(void) {
    for (const Shared *shared = ring.after; shared != &ring; shared = shared->after) {
        for (size_t i = 0; i < shared->symbols; i++) {
            symbol_mark(((const Symbol *)(shared + 1))[i]);
        }
    }
}

static void shared_retain(void *storage) {
    if (storage) {
        ((Shared *)storage - 1)->references++;
    }
}

static void shared_release(void *storage) {
    Shared *shared = storage ? (Shared *)storage - 1 : NULL;
    if (shared && --shared->references == 0) {
        shared->before->after = shared->after;
        shared->after->before = shared->before;
        memory_free(shared);
    }
}

Column column_new(Type type, Width width, size_t count, bool nullable) {
    return (Column){.type = type,
                    .width = width,
                    .count = count,
                    .cells =
                        type == TYPE_SYMBOL ? shared_symbols(count) : shared_new(count * width),
                    .nulls = nullable && width == WIDTH_WIDE ? shared_new(count) : NULL};
}

Column column_of_type(Type type, size_t count) {
    Width width = type == TYPE_SYMBOL ? WIDTH_NARROW : WIDTH_WIDE;
    return column_new(type, type <= TYPE_BOOL ? WIDTH_BYTE : width, count, true);
}

Column column_new_index(size_t count, size_t highest) {
    Column index = column_new(TYPE_INT, WIDTH_NARROW, count, true);
    index.is_index = true;
    index.highest = highest;
    return index;
}

Column column_constant(Type type, int64_t cell, size_t count) {
    Column column = {.type = type, .width = WIDTH_CONSTANT, .count = count, .constant = cell};
    if (type == TYPE_SYMBOL) { /* stored only so that a sweep finds it */
        column.cells = shared_symbols(1);
        *(Symbol *)column.cells = (Symbol)cell;
    }
    return column;
}

void column_forget_nulls(Column *column) {
    shared_release(column->nulls);
    column->nulls = NULL;
}

void column_forget_nulls_if_none(Column *column) {
    if (column->nulls && !memchr(column->nulls, 1, column->count)) {
        column_forget_nulls(column);
    }
}

/* Where the storage starts that a column's cells or nulls lie in. */
static void *whole(const Column *column, void *storage, size_t width) {
    return storage ? (char *)storage - column->skipped * width : NULL;
}

Column column_share(const Column *column) {
    shared_retain(whole(column, column->cells, column->width));
    shared_retain(whole(column, column->nulls, 1));
    shared_retain(column->selection);
    if (column->source) {
        source_retain(column->source);
    }
    return *column;
}

void column_release(Column *column) {
    shared_release(whole(column, column->cells, column->width));
    shared_release(whole(column, column->nulls, 1));
    shared_release(column->selection);
    source_release(column->source);
    *column = (Column){0};
}

typedef struct {
    const Column *rows;
    Column index;
} Indexing;

VECTORISED static void index_part(void *context, Range rows) {
    const Indexing *job = context;
    uint64_t highest = job->index.highest;
    Vector vector;
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        size_t count = min_size(BATCH, rows.end - start);
        int32_t *index = (int32_t *)job->index.cells + start;
        column_read(job->rows, start, count, &vector);
        for (size_t i = 0; i < count; i++) {
            index[i] =
                (uint64_t)vector.cells[i] - 1 < highest ? (int32_t)vector.cells[i] : NARROW_NULL;
        }
    }
}

Column column_as_index(const Column *rows, size_t highest) {
    if (rows->is_index && rows->highest <= highest) {
        return column_share(rows);
    }
    Indexing job = {rows, column_new_index(rows->count, highest)};
    parallel_for_rows((Range){0, rows->count}, index_part, &job);
    return job.index;
}

typedef struct {
    const int32_t *inner, *outer;
    size_t inner_count;
    int32_t *selection;
} Composition;

static void compose_part(void *context, Range rows) {
    Composition job = *(Composition *)context;
    Column view = {TYPE_INT, .width = WIDTH_NARROW, .cells = (void *)job.inner,
                   .selection = (int32_t *)job.outer, .stored = job.inner_count};
    column_read_small(&view, rows.start, rows.end - rows.start, job.selection + rows.start);
}

/* The selection vector of a view of a view. */
static int32_t *compose(const Column *view, const Column *index) {
    Composition job = {view->selection, index->cells, view->count,
                       shared_new(index->count * sizeof(int32_t))};
    parallel_for_rows((Range){0, index->count}, compose_part, &job);
    return job.selection;
}

/* Whether an index is of rows that follow one another. */
VECTORISED static bool is_run(const Column *index) {
    const int32_t *rows = index->cells;
    size_t count = index->count;
    if (count == 0 || rows[0] == NARROW_NULL ||
        (int64_t)rows[count - 1] - rows[0] != (int64_t)count - 1) {
        return false;
    }
    uint32_t difference = 0;
    for (size_t i = 0; i < count; i++) {
        difference |= (uint32_t)rows[i] ^ ((uint32_t)rows[0] + (uint32_t)i);
    }
    return !difference;
}

/* Such rows need no selection vector. */
static Column part_of(const Column *column, const Column *run) {
    size_t first = (size_t) * (const int32_t *)run->cells - 1;
    Column part = column_share(column);
    part.cells = part.cells ? (char *)part.cells + first * part.width : NULL;
    part.nulls = part.nulls ? part.nulls + first : NULL;
    part.skipped += first;
    part.count = run->count;
    part.is_index = false;
    return part;
}

/* Columns that were selected alike go on sharing their selection vector. */
static int32_t *selection_for(const Column *columns, const Column *results, size_t at,
                              const Column *index) {
    int32_t *selection = NULL;
    for (size_t i = 0; i < at && !selection; i++) {
        selection = columns[i].selection == columns[at].selection ? results[i].selection : NULL;
    }
    shared_retain(selection);
    return selection ? selection : compose(&columns[at], index);
}

typedef struct {
    Column view;
    const int32_t *rows;
    Column copy;
} Gathering;

static void gather_part(void *context, Range rows) {
    Gathering *job = context;
    Column selection = {TYPE_INT, .width = WIDTH_NARROW, .cells = job->view.selection,
                        .stored = job->view.count};
    Column view = job->view;
    int32_t composed[BATCH];
    int32_t room[BATCH];
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        size_t count = min_size(BATCH, rows.end - start);
        selection.selection = (int32_t *)job->rows + start;
        view.selection = (int32_t *)column_read_small(&selection, 0, count, composed);
        column_write_small(&job->copy, start, count, column_read_small(&view, 0, count, room));
    }
}

/* The cells of a view of a view, which are narrow or bytes. */
static Column gathered(const Column *view, const Column *index) {
    Gathering job = {*view, index->cells, column_new(view->type, view->width, index->count, true)};
    job.copy.unit = view->unit;
    parallel_for_rows((Range){0, index->count}, gather_part, &job);
    return job.copy;
}

/* A new selection vector for one small column would take as much room as its cells, which are
 * faster to read. */
static bool is_worth_gathering(const Column *columns, size_t count, size_t at) {
    size_t sharers = 0;
    for (size_t i = 0; i < count; i++) {
        sharers += columns[i].selection == columns[at].selection;
    }
    return columns[at].selection && sharers == 1 &&
           (columns[at].width == WIDTH_NARROW || columns[at].width == WIDTH_BYTE);
}

/* Such rows are copied, so that they do not keep all the others in memory. */
static bool is_tiny_part(size_t rows, size_t stored) {
    enum { LARGE = 1 << 16, TINY = 256 };
    return stored >= LARGE && rows <= stored / TINY;
}

void columns_take(const Column *columns, size_t count, const Column *rows, Column *results) {
    if (count == 0) {
        return;
    }
    Column index = column_as_index(rows, columns[0].count);
    enum { SPREAD = 8 }; /* cells that are read so often are worth a copy */
    bool is_spread = index.count / SPREAD > columns[0].count;
    bool in_a_run = !is_tiny_part(index.count, columns[0].count) && is_run(&index);
    for (size_t i = 0; i < count; i++) {
        if (in_a_run && !columns[i].selection) {
            results[i] = part_of(&columns[i], &index);
            continue;
        }
        if (!is_spread && is_worth_gathering(columns, count, i)) {
            results[i] = gathered(&columns[i], &index);
            continue;
        }
        Column view = is_spread ? column_packed(&columns[i]) : column_share(&columns[i]);
        int32_t *own_selection = view.selection;
        view.selection = own_selection ? selection_for(columns, results, i, &index) : index.cells;
        view.stored = own_selection ? view.stored : view.count;
        shared_retain(own_selection ? NULL : view.selection);
        shared_release(own_selection);
        view.count = index.count;
        view.is_index = false;
        if (is_tiny_part(view.count, view.stored)) {
            column_compact(&view);
        }
        results[i] = view;
    }
    column_release(&index);
}
