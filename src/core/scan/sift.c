/* Each line is matched into one spare row, from which the fields that are wanted are copied. */
#include "lutra/sift.h"

#include <stdlib.h>

#include "lines.h"
#include "lutra/parallel.h"
#include "tray.h"

/* Large chunks make a short outline, and small ones keep all cores busy. */
enum { LEAST_CHUNK = 1 << 17, MOST_CHUNK = 1 << 21, CHUNKS_WANTED = 32 };
enum { ROUTE_BITS = 9, KEY_SLOT_BITS = 13, MOST_KEYS = 1 << (KEY_SLOT_BITS - 1) };

typedef struct {
    Packed tables[MAX_SIEVES + 1];
    size_t first_rows[MAX_SIEVES + 1];
    Tally tally;
} Chunk;

typedef struct {
    const Sifting *sifting;
    Source *source;
    Sieve sieves[MAX_SIEVES + 1]; /* the last is the outline's */
    size_t sieve_count;
    Sorting routes[1 << ROUTE_BITS];
    Range *ranges;
    Chunk *chunks;
    Column *columns[MAX_SIEVES + 1];
} Sift;

/* A narrow cell is the low half of its place. */
typedef struct {
    int64_t cells[MAX_FIELDS + 1];
    uint8_t nulls[MAX_FIELDS + 1];
} Row; /* those halves are read, and rows are cleared, only by memcpy */

typedef struct {
    int32_t cells[MAX_OUTLINE_KEYS];
    int64_t first, last; /* lines, as text cells */
} Key;

/* The work on one chunk. */
typedef struct {
    const Sift *sift;
    Matcher matcher;
    Row row, blank;
    Tray trays[MAX_SIEVES + 1];
    Matcher inner[MAX_SIEVES + 1];
    int64_t latest; /* of the ascending field */
    size_t key_count;
    Key keys[MOST_KEYS];
    uint16_t slots[1 << KEY_SLOT_BITS]; /* keys, from 1 */
} Work;

static Field field_at(const Rule *rule, size_t field) {
    return field < rule->field_count ? rule->fields[field]
                                     : (Field){TYPE_SYMBOL, WIDTH_NARROW, true};
}

static size_t columns_of(const Sieve *sieve) {
    return sieve->kept_count + (sieve->rule ? sieve->rule->field_count + 1 : 0) + 1;
}

static Field column_at(const Rule *rule, const Sieve *sieve, size_t column) {
    if (column == columns_of(sieve) - 1) {
        return (Field){TYPE_TEXT, WIDTH_WIDE, false};
    }
    return column < sieve->kept_count ? field_at(rule, sieve->kept[column])
                                      : field_at(sieve->rule, column - sieve->kept_count);
}

size_t sifted_column_count(const Sifting *sifting) {
    size_t count = sifting->rule->field_count + 2;
    for (size_t i = 0; i < sifting->sieve_count; i++) {
        count += columns_of(&sifting->sieves[i]);
    }
    return count;
}

static inline size_t route_slot(const Sift *sift, Symbol value) {
    size_t slot = (uint32_t)value * 0x9e3779b9U >> (32 - ROUTE_BITS);
    while (sift->routes[slot].value && sift->routes[slot].value != value) {
        slot = (slot + 1) % (1 << ROUTE_BITS);
    }
    return slot;
}

static void begin_work(Work *work, const Sift *sift, size_t bytes) {
    const Rule *rule = sift->sifting->rule;
    work->sift = sift;
    work->matcher = (Matcher){rule, .credit = shape_credit(rule, bytes / 32)};
    work->matcher.names = (int32_t *)&work->row.cells[rule->field_count];
    for (size_t i = 0; i <= rule->field_count; i++) {
        Field field = field_at(rule, i);
        bool narrow = field.width == WIDTH_NARROW;
        work->matcher.targets[i] = (Target){&work->row.cells[i], &work->row.nulls[i],
                                            sift->source->data, field.type, narrow};
        work->blank.cells[i] = narrow ? NARROW_NULL : 0;
        work->blank.nulls[i] = 1;
    }
    for (size_t i = 0; i < sift->sieve_count; i++) {
        const Sieve *sieve = &sift->sieves[i];
        work->trays[i].column_count = work->trays[i].count = work->trays[i].capacity = 0;
        for (size_t column = 0; column < columns_of(sieve); column++) {
            Field field = column_at(rule, sieve, column);
            tray_add_column(&work->trays[i], field.type, field.width == WIDTH_NARROW,
                            sift->source->data);
        }
        work->inner[i].rule = sieve->rule;
        work->inner[i].credit = sieve->rule ? shape_credit(sieve->rule, bytes / 32) : 0;
    }
    work->latest = INT64_MIN;
    work->key_count = 0;
    memset(work->slots, 0, sizeof work->slots);
}

static void make_room(Work *work, size_t index) {
    const Sieve *sieve = &work->sift->sieves[index];
    tray_grow(&work->trays[index]);
    if (sieve->rule) {
        const Target *fields = work->trays[index].columns + sieve->kept_count;
        memcpy(work->inner[index].targets, fields, sieve->rule->field_count * sizeof *fields);
        work->inner[index].names = fields[sieve->rule->field_count].cells;
    }
}

INLINE void clear_row(Work *work) {
    enum { AT_ONCE = 16 };
    for (size_t i = 0; i <= work->matcher.rule->field_count; i += AT_ONCE) {
        memcpy(work->row.cells + i, work->blank.cells + i, AT_ONCE * sizeof(int64_t));
        memcpy(work->row.nulls + i, work->blank.nulls + i, AT_ONCE);
    }
}

INLINE int32_t narrow_cell(const Work *work, size_t field) {
    int32_t cell;
    memcpy(&cell, &work->row.cells[field], sizeof cell);
    return cell;
}

/* False for a null. */
INLINE bool any_cell(const Work *work, size_t field, int64_t *cell) {
    bool narrow = work->matcher.targets[field].narrow;
    *cell = narrow ? narrow_cell(work, field) : work->row.cells[field];
    return narrow ? *cell != NARROW_NULL : !work->row.nulls[field];
}

INLINE void keep_row(Work *work, size_t index, int64_t line) {
    const Sieve *sieve = &work->sift->sieves[index];
    Tray *tray = &work->trays[index];
    if (tray->count == tray->capacity) {
        make_room(work, index);
    }
    size_t row = tray->count++;
    for (size_t i = 0; i < sieve->kept_count; i++) {
        const Target *column = &tray->columns[i];
        if (column->narrow) {
            ((int32_t *)column->cells)[row] = narrow_cell(work, sieve->kept[i]);
        } else {
            ((int64_t *)column->cells)[row] = work->row.cells[sieve->kept[i]];
            column->nulls[row] = work->row.nulls[sieve->kept[i]];
        }
    }
    store_cell(&tray->columns[tray->column_count - 1], row, line);
    if (sieve->rule && !work->row.nulls[sieve->matched]) {
        Text text = source_text(work->sift->source, span_range(work->row.cells[sieve->matched]));
        match_into(&work->inner[index], trimmed(text), 0, row);
    }
}

/* False if there are too many keys. */
INLINE bool note_key(Work *work, const Outline *outline, int64_t line) {
    int32_t cells[MAX_OUTLINE_KEYS] = {0};
    uint32_t hash = 0;
    for (size_t i = 0; i < outline->key_count; i++) {
        cells[i] = narrow_cell(work, outline->keys[i]);
        hash = (hash + (uint32_t)cells[i]) * 0x9e3779b9U;
    }
    size_t slot = hash >> (32 - KEY_SLOT_BITS);
    for (; work->slots[slot]; slot = (slot + 1) % (1 << KEY_SLOT_BITS)) {
        Key *key = &work->keys[work->slots[slot] - 1];
        if (key->cells[0] == cells[0] && key->cells[1] == cells[1] && key->cells[2] == cells[2] &&
            key->cells[3] == cells[3]) {
            key->last = line;
            return true;
        }
    }
    if (work->key_count == MOST_KEYS) {
        return false;
    }
    work->keys[work->key_count] = (Key){{cells[0], cells[1], cells[2], cells[3]}, line, line};
    work->slots[slot] = (uint16_t)++work->key_count;
    return true;
}

INLINE bool goes_on_plainly(Work *work, const Outline *outline) {
    int64_t cell;
    if (outline->odd != NO_FIELD && any_cell(work, outline->odd, &cell)) {
        return false;
    }
    if (outline->ascending == NO_FIELD) {
        return true;
    }
    bool ascends = any_cell(work, outline->ascending, &cell) && cell >= work->latest;
    work->latest = cell;
    return ascends;
}

/* Adds lines to the outline that have been matched and counted before. */
static void outline_again(Work *work, Range text) {
    for (Lines lines = lines_of(work->sift->source, text); lines.rest.start < lines.rest.end;) {
        Range line = next_line(&lines);
        clear_row(work);
        if (use_line(&lines, line, &work->matcher, 0)) {
            keep_row(work, work->sift->sieve_count - 1, span_cell(line.start, line.end - line.start));
        }
    }
}

static int compare_cells(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static void outline_keys(Work *work) {
    int64_t *lines = memory_alloc(2 * work->key_count, sizeof *lines);
    size_t count = 0;
    for (const Key *key = work->keys; key < work->keys + work->key_count; key++) {
        lines[count++] = key->first;
        lines[count] = key->last;
        count += key->last != key->first;
    }
    qsort(lines, count, sizeof *lines, compare_cells);
    for (size_t i = 0; i < count; i++) {
        outline_again(work, span_range(lines[i]));
    }
    memory_free(lines);
}

static Tally sift_lines(Work *work, Range chunk) {
    const Sift *sift = work->sift;
    const Outline *outline = &sift->sifting->outline;
    bool has_outline = outline->key_count > 0;
    bool is_plain = has_outline;
    Lines lines = lines_of(sift->source, chunk);
    while (lines.rest.start < lines.rest.end) {
        Range line = next_line(&lines);
        clear_row(work);
        bool is_used = use_line(&lines, line, &work->matcher, 0);
        int64_t span = span_cell(line.start, line.end - line.start);
        bool is_sorted = is_used && (!outline->plain || narrow_cell(work, work->matcher.rule->field_count) == outline->plain);
        Sorting route = sift->routes[route_slot(sift, narrow_cell(work, sift->sifting->by))];
        if (is_sorted && route.value) {
            keep_row(work, route.sieve, span);
        }
        if (!is_plain && is_used && has_outline) {
            keep_row(work, sift->sieve_count - 1, span);
        } else if (is_plain && (is_used || lines.tally.rejected)) {
            is_plain = is_sorted && goes_on_plainly(work, outline) && note_key(work, outline, span);
            if (!is_plain) {
                outline_again(work, (Range){chunk.start, line.end});
            }
        }
    }
    if (is_plain) {
        outline_keys(work);
    }
    return lines.tally;
}

static void sift_chunk(void *context, size_t index) {
    const Sift *sift = context;
    Range range = sift->ranges[index];
    Work *work = memory_alloc(1, sizeof *work);
    begin_work(work, sift, range.end - range.start);
    sift->chunks[index].tally = sift_lines(work, range);
    for (size_t i = 0; i < sift->sieve_count; i++) {
        sift->chunks[index].tables[i] = tray_pack(&work->trays[i]);
    }
    memory_free(work);
    if (range.end - range.start >= MOST_CHUNK / 2) {
        source_set_aside(sift->source, range);
    }
}

/* Makes the columns of a sieve, and tells each chunk its place in them. False if they are too long.
 */
static bool make_columns(Sift *sift, size_t index, size_t chunk_count) {
    size_t rows = 0;
    for (Chunk *chunk = sift->chunks; chunk < sift->chunks + chunk_count; chunk++) {
        chunk->first_rows[index] = rows;
        rows += chunk->tables[index].count;
    }
    for (size_t i = 0; rows <= MAX_ROWS && i < columns_of(&sift->sieves[index]); i++) {
        Field field = column_at(sift->sifting->rule, &sift->sieves[index], i);
        bool has_nulls = false;
        for (size_t chunk = 0; chunk < chunk_count; chunk++) {
            has_nulls |= sift->chunks[chunk].tables[index].has_nulls[i];
        }
        Column *column = &sift->columns[index][i];
        *column = column_new(field.type, field.width, rows, has_nulls);
        column->source = field.type == TYPE_TEXT ? source_retain(sift->source) : NULL;
    }
    return rows <= MAX_ROWS;
}

typedef struct {
    const Sift *sift;
    size_t sieve;
    bool has_columns;
} Gathering;

static void gather_chunk(void *context, size_t index) {
    const Gathering *job = context;
    const Chunk *chunk = &job->sift->chunks[index];
    const Packed *packed = &chunk->tables[job->sieve];
    if (job->has_columns && packed->count > 0) {
        tray_unpack(packed, job->sift->columns[job->sieve],
                    columns_of(&job->sift->sieves[job->sieve]), chunk->first_rows[job->sieve]);
    }
    memory_free(packed->bytes);
}

static void plan(Sift *sift, Column *columns) {
    const Sifting *sifting = sift->sifting;
    memcpy(sift->sieves, sifting->sieves, sifting->sieve_count * sizeof(Sieve));
    sift->sieve_count = sifting->sieve_count + 1;
    Sieve *outline = &sift->sieves[sifting->sieve_count];
    for (; outline->kept_count <= sifting->rule->field_count; outline->kept_count++) {
        outline->kept[outline->kept_count] = (uint8_t)outline->kept_count;
    }
    for (size_t i = 0; i < sift->sieve_count; columns += columns_of(&sift->sieves[i++])) {
        sift->columns[i] = columns;
    }
    for (size_t i = 0; i < sifting->sorting_count; i++) {
        sift->routes[route_slot(sift, sifting->sortings[i].value)] = sifting->sortings[i];
    }
}

bool rule_sift(const Sifting *sifting, Source *source, const Range *ranges, size_t range_count,
               Column *columns, Tally *tally, Error *error) {
    Sift sift = {.sifting = sifting, .source = source};
    plan(&sift, columns);
    size_t bytes = range_count ? ranges[range_count - 1].end - ranges->start : 0;
    size_t chunk_bytes = min_size(max_size(bytes / CHUNKS_WANTED, LEAST_CHUNK), MOST_CHUNK);
    size_t chunk_count;
    sift.ranges = source_chunks(source, ranges, range_count, chunk_bytes, &chunk_count);
    sift.chunks = memory_zeroed(chunk_count, sizeof(Chunk));
    parallel_try(chunk_count, sift_chunk, &sift);
    bool fits = true;
    for (size_t i = 0; i < sift.sieve_count; i++) {
        Gathering job = {&sift, i, make_columns(&sift, i, chunk_count)};
        parallel_for(chunk_count, gather_chunk, &job);
        fits = fits && job.has_columns;
    }
    *tally = (Tally){0};
    for (size_t i = 0; i < chunk_count; i++) {
        tally_add(tally, sift.chunks[i].tally);
    }
    for (size_t i = 0; !fits && i < sifted_column_count(sifting); i++) {
        column_release(&columns[i]);
    }
    memory_free(sift.ranges);
    memory_free(sift.chunks);
    return fits || error_set(error, "has more than %zu lines; split it", MAX_ROWS);
}
