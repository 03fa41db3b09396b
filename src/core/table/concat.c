/* Copying columns end to end, and turning text into symbols on the way. */
#include "lutra/column.h"
#include "lutra/parallel.h"
#include "lutra/simd.h"

typedef struct {
    const Column *from;
    Column *to;
    size_t at; /* the row of `to` that takes the first of `from` */
} Copy;

static void intern_cells(const Source *source, size_t count, Vector *vector) {
    for (size_t i = 0; i < count; i++) {
        if (!vector->states[i]) {
            vector->cells[i] = symbol_intern_padded(cell_text(TYPE_TEXT, source, vector->cells[i]));
        }
    }
}

static void copy_task(void *context, Range rows) {
    const Copy *copy = context;
    bool is_small = copy->to->width != WIDTH_WIDE && column_is_small(copy->from) &&
                    copy->from->type != TYPE_TEXT;
    int32_t room[BATCH];
    Vector vector;
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        size_t count = min_size(BATCH, rows.end - start);
        if (is_small) {
            const int32_t *cells = column_read_small(copy->from, start, count, room);
            column_write_small(copy->to, copy->at + start, count, cells);
            continue;
        }
        column_read(copy->from, start, count, &vector);
        if (copy->from->type == TYPE_TEXT && copy->to->type == TYPE_SYMBOL) {
            intern_cells(copy->from->source, count, &vector);
        }
        column_write(copy->to, copy->at + start, count, &vector);
    }
}

static void copy_into(Column *to, size_t at, const Column *from) {
    parallel_for_rows((Range){0, from->count}, copy_task, &(Copy){from, to, at});
}

/* Of integers. Most that do not fit show it at once. */
VECTORISED static bool fits_narrow_cells(const Column *column) {
    bool fits = true;
    Vector vector;
    for (size_t start = 0; !column_is_small(column) && fits && start < column->count;
         start += BATCH) {
        size_t count = min_size(BATCH, column->count - start);
        column_read(column, start, count, &vector);
        fits = cells_fit_narrow(vector.cells, count);
    }
    return fits;
}

VECTORISED static bool may_hold_nulls(const Column *column) {
    if (column->width != WIDTH_WIDE || column->nulls) {
        return column->count > 0;
    }
    int32_t bits = 0;
    for (size_t row = 0; column->selection && row < column->count; row++) {
        bits |= column->selection[row];
    }
    return bits < 0;
}

static bool fits_bytes(const Column *column) {
    return column->width == WIDTH_BYTE ||
           (column->width == WIDTH_CONSTANT && (uint64_t)column->constant <= INT8_MAX);
}

/* An unwritten column that can hold every part. */
static Column column_for(const Column *parts, size_t count) {
    Column whole = {0};
    bool narrow = true;
    bool bytes = true;
    bool nullable = false;
    for (const Column *part = parts; part < parts + count; part++) {
        whole.count += part->count;
        nullable = nullable || may_hold_nulls(part);
        if (part->type == TYPE_NULL) {
            continue;
        }
        bool alike = whole.type == part->type && whole.source == part->source;
        whole.type = whole.type == TYPE_NULL || alike ? part->type : TYPE_SYMBOL;
        whole.source = whole.type == TYPE_TEXT ? part->source : NULL;
        narrow = narrow && part->type == TYPE_INT && fits_narrow_cells(part);
        bytes = bytes && fits_bytes(part);
    }
    Column column = narrow && whole.type == TYPE_INT
                        ? column_new(TYPE_INT, bytes ? WIDTH_BYTE : WIDTH_NARROW, whole.count, true)
                        : column_of_type(whole.type, whole.count);
    if (!nullable) {
        column_forget_nulls(&column);
    }
    column.source = whole.source ? source_retain(whole.source) : NULL;
    return column;
}

static bool are_one_constant(const Column *parts, size_t count) {
    bool are_alike = count > 0;
    for (const Column *part = parts; are_alike && part < parts + count; part++) {
        are_alike = column_is_constant(part) && part->type == parts->type &&
                    part->constant == parts->constant && part->type != TYPE_TEXT;
    }
    return are_alike;
}

Column column_concat(const Column *parts, size_t count) {
    if (are_one_constant(parts, count)) {
        size_t rows = 0;
        for (size_t i = 0; i < count; i++) {
            rows += parts[i].count;
        }
        return column_constant(parts->type, parts->constant, rows);
    }
    Column column = column_for(parts, count);
    for (size_t i = 0, at = 0; i < count; at += parts[i++].count) {
        copy_into(&column, at, &parts[i]);
    }
    return column;
}

void column_compact(Column *column) {
    enum { SPARSE = 3 };
    if (column->selection && column->width != WIDTH_CONSTANT &&
        column->count * SPARSE <= column->stored) {
        Column copy = column_concat(column, 1);
        copy.unit = column->unit;
        column_release(column);
        *column = copy;
    }
}

Column column_interned(const Column *column) {
    if (column->type != TYPE_TEXT) {
        return column_share(column);
    }
    Column symbols = column_of_type(TYPE_SYMBOL, column->count);
    copy_into(&symbols, 0, column);
    return symbols;
}

Column column_packed(const Column *column) {
    if (!column->selection && (column->type != TYPE_INT || column_is_small(column))) {
        return column_share(column);
    }
    Column copy = column_for(column, 1);
    copy.unit = column->unit;
    copy_into(&copy, 0, column);
    return copy;
}
