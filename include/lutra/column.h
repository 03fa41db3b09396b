/* Immutable typed columns. Tables, which only name columns, are Lua's.
 *
 * A Column is a small value that shares its storage by counting references, on the main thread
 * only. Whoever is returned one owns it and ends it with column_release. Any thread may read.
 *
 * Every cell is 64 bits, whatever its type and however narrowly it is stored. */
#ifndef LUTRA_COLUMN_H
#define LUTRA_COLUMN_H

#include "lutra/source.h"

#define MAX_ROWS ((size_t)INT32_MAX)

typedef enum {
    TYPE_NULL, /* every cell is null */
    TYPE_BOOL,
    TYPE_INT,
    TYPE_UINT,
    TYPE_FLOAT,  /* the bits of a double */
    TYPE_SYMBOL, /* a Symbol */
    TYPE_TEXT,   /* a span of the column's source: see span_cell */
} Type;

typedef enum { UNIT_NONE, UNIT_INSTANT, UNIT_DURATION, UNIT_TICKS, UNIT_BYTES, UNIT_PERCENT } Unit;

/* Bytes a stored cell takes. Narrow cells give up their lowest value to mean null. */
typedef enum { WIDTH_CONSTANT = 0, WIDTH_BYTE = 1, WIDTH_NARROW = 4, WIDTH_WIDE = 8 } Width;
#define BYTE_NULL INT8_MIN
#define NARROW_NULL INT32_MIN

typedef struct {
    Type type;
    Unit unit;
    Width width;
    size_t count;
    void *cells;
    uint8_t *nulls;   /* of wide cells; NULL when there are none */
    size_t skipped;   /* stored cells before `cells` and `nulls`, in a part of another column */
    int64_t constant; /* the one cell of a constant column */
    /* A selection vector. When it is set, the column is a view: row i shows stored cell
     * selection[i] - 1, or null. */
    int32_t *selection;
    size_t stored;  /* of a view: how many cells it selects from */
    Source *source; /* of text cells */
    /* An index is a narrow column, not a view, of row numbers from 1 to `highest`, or nulls. */
    bool is_index;
    size_t highest;
} Column;

/* Operations read and write this many cells at a time. */
enum { BATCH = 512 };

/* A cell's state. Overflow travels through an expression, and matters only if it reaches the end.
 */
enum { CELL_NULL = 1, CELL_OVERFLOW = 2 };

typedef struct {
    int64_t cells[BATCH]; /* 0 where the state is not 0 */
    uint8_t states[BATCH];
} Vector;

/* Cells are not initialised: the caller writes each before sharing the column. Symbols are narrow.
 */
Column column_new(Type type, Width width, size_t count, bool nullable);
/* A nullable column of the narrowest width that holds any value of the type. */
Column column_of_type(Type type, size_t count);
Column column_new_index(size_t count, size_t highest);
Column column_constant(Type type, int64_t cell, size_t count);
/* For the maker of a column that turned out to have none: it is then faster to read. */
void column_forget_nulls(Column *column);
void column_forget_nulls_if_none(Column *column);
Column column_share(const Column *column);
/* Leaves an empty column, so releasing twice is harmless. */
void column_release(Column *column);

/* Marks the symbols of every column there is, for symbol_sweep. */
void columns_mark_symbols(void);

/* `count` is at most BATCH. */
void column_read(const Column *column, size_t start, size_t count, Vector *vector);
void column_write(Column *column, size_t start, size_t count, const Vector *vector);

/* Makes rows null, if the column can hold nulls. */
void column_clear(Column *column, size_t start, size_t count);

/* Reads as narrow cells, which is several times faster, and for any count. Gives the column's own
 * cells, or else `room`. Of a column that is not small, the cells tell only which rows are null. */
const int32_t *column_read_small(const Column *column, size_t start, size_t count, int32_t *room);
/* For a column of narrow cells or bytes. */
void column_write_small(Column *column, size_t start, size_t count, const int32_t *cells);
void vector_widen(Vector *vector, const int32_t *cells, size_t count);

/* Any number that is not from 1 to `highest` becomes null. Views that are taken by one index share
 * it. */
Column column_as_index(const Column *rows, size_t highest);
/* Views of the rows that `rows` numbers, from 1. Any other number gives a null row. */
void columns_take(const Column *columns, size_t count, const Column *rows, Column *results);
/* The parts are of one type, or null. Text of several sources, or beside symbols, becomes symbols.
 */
Column column_concat(const Column *parts, size_t count);
/* Copies a view that selects few of its cells, in place. Each would cost a cache miss at every
 * read.
 */
void column_compact(Column *column);
/* The same cells as they are read fastest: not through a view, and narrow if all fit. */
Column column_packed(const Column *column);
/* Text as symbols; any other column as it is. */
Column column_interned(const Column *column);

typedef enum { PLACE_FILE, PLACE_LINE, PLACE_OFFSET, PLACE_POSITION } Place;
/* Where each cell of a text column starts. Lines count from 1 and offsets from 0, in each file;
 * a position is an offset in the whole source. */
Column column_locate(const Column *column, Place place);

/* Whether any cell that it could hold fits a narrow one. */
static inline bool column_is_small(const Column *column) {
    return column->width == WIDTH_CONSTANT ? (uint64_t)column->constant <= INT32_MAX
                                           : column->width != WIDTH_WIDE;
}

/* The lowest narrow value means null, so it does not fit. */
INLINE bool cells_fit_narrow(const int64_t *cells, size_t count) {
    uint64_t outside = 0;
    for (size_t i = 0; i < count; i++) {
        outside |= (uint64_t)cells[i] + INT32_MAX >= UINT32_MAX;
    }
    return !outside;
}

/* A view of a constant may still select nulls. */
static inline bool column_is_constant(const Column *column) {
    return column->width == WIDTH_CONSTANT && (!column->selection || column->type == TYPE_NULL);
}

/* False for a null. */
INLINE bool column_get(const Column *column, size_t row, int64_t *cell) {
    *cell = 0;
    if (column->selection) {
        if (column->selection[row] == NARROW_NULL) {
            return false;
        }
        row = (size_t)column->selection[row] - 1;
    }
    switch (column->width) {
    case WIDTH_WIDE:
        *cell = ((const int64_t *)column->cells)[row];
        return !column->nulls || !column->nulls[row];
    case WIDTH_NARROW:
        *cell = ((const int32_t *)column->cells)[row];
        return *cell != NARROW_NULL;
    case WIDTH_BYTE:
        *cell = (int64_t)((const int8_t *)column->cells)[row];
        return *cell != BYTE_NULL;
    default:
        *cell = column->constant;
        return column->type != TYPE_NULL;
    }
}

/* For the column's maker. A wide column takes a null only if it was made nullable. */
INLINE void column_set(Column *column, size_t row, int64_t cell, bool present) {
    if (column->width == WIDTH_NARROW) {
        ((int32_t *)column->cells)[row] = present ? (int32_t)cell : NARROW_NULL;
    } else if (column->width == WIDTH_WIDE) {
        ((int64_t *)column->cells)[row] = present ? cell : 0;
        if (column->nulls) {
            column->nulls[row] = !present;
        }
    } else {
        ((int8_t *)column->cells)[row] = (int8_t)(present ? cell : BYTE_NULL);
    }
}

enum { SPAN_LENGTH_BITS = 24 };

static inline int64_t span_cell(size_t offset, size_t length) {
    return (int64_t)(offset << SPAN_LENGTH_BITS | length);
}

static inline Range span_range(int64_t cell) {
    size_t offset = (size_t)cell >> SPAN_LENGTH_BITS;
    return (Range){offset, offset + ((size_t)cell & MAX_TEXT_LENGTH)};
}

static inline bool is_textual(Type type) {
    return type == TYPE_SYMBOL || type == TYPE_TEXT;
}

/* The bytes of a symbol cell, or of a text cell of `source`. */
static inline Text cell_text(Type type, const Source *source, int64_t cell) {
    return type == TYPE_TEXT ? source_text(source, span_range(cell)) : symbol_text((Symbol)cell);
}

/* Adds any cell to the buffer as plain text. */
void cell_append(Buffer *buffer, Type type, const Source *source, int64_t cell);

/* For a loop at `row` of a batch of text: the source has long left the cache since it was scanned.
 */
static inline void prefetch_text(const Source *source, const Vector *spans, size_t row,
                                 size_t count) {
    enum { LOOK_AHEAD = 16 };
    if (source && row + LOOK_AHEAD < count) {
        Range span = span_range(spans->cells[row + LOOK_AHEAD]);
        __builtin_prefetch(source->data + span.start);
        __builtin_prefetch(source->data + (span.start + span.end) / 2);
        __builtin_prefetch(source->data + span.end);
    }
}

static inline double cell_float(int64_t cell) {
    double value;
    memcpy(&value, &cell, sizeof value);
    return value;
}

/* Minus zero becomes zero, so that equal numbers are equal keys. */
static inline int64_t float_cell(double value) {
    int64_t cell;
    value += 0.0;
    memcpy(&cell, &value, sizeof cell);
    return cell;
}

/* Holds any signed or unsigned cell, and any product of two but the very largest. */
__extension__ typedef __int128 Int128;

static inline Int128 cell_int128(Type type, int64_t cell) {
    return type == TYPE_UINT ? (Int128)(uint64_t)cell : (Int128)cell;
}

static inline bool int128_fits(Type type, Int128 value) {
    return type == TYPE_UINT ? value >= 0 && value <= (Int128)UINT64_MAX
                             : value >= INT64_MIN && value <= INT64_MAX;
}

/* To the nearest integer, halves away from zero. */
static inline Int128 int128_divide(Int128 value, Int128 divisor) {
    Int128 quotient = value / divisor;
    Int128 rest = value % divisor;
    if (2 * (rest < 0 ? -rest : rest) < (divisor < 0 ? -divisor : divisor)) {
        return quotient;
    }
    return (value < 0) == (divisor < 0) ? quotient + 1 : quotient - 1;
}

#endif
