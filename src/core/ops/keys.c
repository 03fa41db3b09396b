/* Numbering the distinct keys of a table, for grouping and joining. */
#include "lutra/memory.h"
#include "lutra/ops.h"
#include "lutra/parallel.h"
#include "lutra/simd.h"

/* Narrow cells go two to a word, with their own value for null. If any key column is wide, a key is
 * a word for each cell and then one with a bit for each null. */
typedef struct {
    size_t columns;
    bool narrow;
    bool for_join;   /* a key with a null is then never found */
    size_t words;    /* in a key */
    uint64_t *keys;  /* of each group */
    int32_t *firsts; /* the row where each group first appears, from 1 */
    size_t count;
    int32_t *slots; /* group numbers, from 1; twice as many as there is room for groups */
    int slot_bits;
    /* Unless 0, the one key column holds only nulls and numbers below this, which are their own
     * slots. Null has this one. */
    uint32_t limit;
} KeyTable;

static inline size_t home_slot(const KeyTable *table, const uint64_t *key, size_t words) {
    uint64_t hash = 0;
    for (size_t i = 0; i < words; i++) {
        hash = (hash ^ key[i] ^ hash >> 32) * 0x9e3779b97f4a7c15U;
    }
    return hash >> (64 - table->slot_bits);
}

static inline int32_t *find_slot(const KeyTable *table, const uint64_t *key, size_t words) {
    size_t mask = ((size_t)1 << table->slot_bits) - 1;
    for (size_t at = home_slot(table, key, words);; at = (at + 1) & mask) {
        int32_t *slot = &table->slots[at];
        if (!*slot) {
            return slot;
        }
        const uint64_t *held = table->keys + (size_t)(*slot - 1) * words;
        uint64_t difference = 0;
        for (size_t i = 0; i < words; i++) {
            difference |= held[i] ^ key[i];
        }
        if (!difference) {
            return slot;
        }
    }
}

/* Makes room for one more batch of new keys. */
static void make_room(KeyTable *table) {
    if (table->limit && !table->slots) {
        table->slots = memory_zeroed((size_t)table->limit + 1, sizeof(int32_t));
        table->firsts = memory_alloc((size_t)table->limit + 1, sizeof(int32_t));
    }
    if (table->limit) {
        return;
    }
    if (table->slots && 2 * (table->count + BATCH) <= (size_t)1 << table->slot_bits) {
        return;
    }
    table->slot_bits = table->slots ? table->slot_bits + (table->slot_bits < 18 ? 2 : 1) : 11;
    size_t slots = (size_t)1 << table->slot_bits;
    table->keys = memory_resize(table->keys, slots / 2, table->words * sizeof(uint64_t));
    table->firsts = memory_resize(table->firsts, slots / 2, sizeof(int32_t));
    memory_free(table->slots);
    table->slots = memory_zeroed(slots, sizeof(int32_t));
    for (size_t group = 0; group < table->count; group++) {
        *find_slot(table, table->keys + group * table->words, table->words) = (int32_t)group + 1;
    }
}

static void key_table_free(KeyTable *table) {
    memory_free(table->keys);
    memory_free(table->firsts);
    memory_free(table->slots);
}

/* Wide integers often are small all the same, and looking costs less than wide keys do. */
VECTORISED static bool is_narrow(const Column *column) {
    if (column_is_small(column) || is_textual(column->type)) {
        return true;
    }
    uint64_t bits = 0;
    Vector vector;
    for (size_t start = 0; start < column->count && bits <= INT32_MAX; start += BATCH) {
        size_t count = min_size(BATCH, column->count - start);
        column_read(column, start, count, &vector);
        for (size_t i = 0; i < count; i++) {
            bits |= (uint64_t)vector.cells[i];
        }
    }
    return bits <= INT32_MAX;
}

static bool all_narrow(const Column *columns, size_t count) {
    bool narrow = true;
    for (size_t i = 0; i < count && narrow; i++) {
        narrow = is_narrow(&columns[i]);
    }
    return narrow;
}

static KeyTable key_table(size_t columns, bool narrow) {
    return (KeyTable){columns, narrow, .words = narrow ? (columns + 1) / 2 : columns + 1};
}

/* One more than any stored cell of a small column; or 0, if it may hold a negative or a large one.
 */
VECTORISED static uint32_t limit_of(const Column *column, size_t rows) {
    enum { SLOTS_PER_ROW = 2 };
    Column stored = *column;
    stored.count = column->selection ? column->stored : column->count;
    stored.selection = NULL;
    if (!column_is_small(column) || column->type == TYPE_TEXT ||
        stored.count > SLOTS_PER_ROW * rows) {
        return 0;
    }
    size_t most = min_size(SLOTS_PER_ROW * rows, INT32_MAX);
    uint32_t highest = 0;
    int32_t room[BATCH];
    for (size_t start = 0; start < stored.count && highest < most; start += BATCH) {
        size_t count = min_size(BATCH, stored.count - start);
        const int32_t *cells = column_read_small(&stored, start, count, room);
        for (size_t i = 0; i < count; i++) {
            uint32_t cell = cells[i] == NARROW_NULL ? 0 : (uint32_t)cells[i];
            highest = cell > highest ? cell : highest;
        }
    }
    return highest < most ? highest + 1 : 0;
}

/* The keys of a batch of rows. */
typedef struct {
    uint64_t words[MAX_KEYS + 1][BATCH];
    uint8_t has_null[BATCH];
} Keys;

INLINE void add_narrow_key(const Column *column, size_t start, size_t count,
                           uint64_t *restrict words, uint8_t *restrict has_null) {
    int32_t room[BATCH];
    const int32_t *cells = room;
    if (column_is_small(column)) {
        cells = column_read_small(column, start, count, room);
    } else {
        Vector vector;
        column_read(column, start, count, &vector);
        column_write(&(Column){.width = WIDTH_NARROW, .cells = room}, 0, count, &vector);
    }
    for (size_t i = 0; i < count; i++) {
        words[i] = words[i] << 32 | (uint32_t)cells[i];
    }
    for (size_t i = 0; has_null && i < count; i++) {
        has_null[i] |= cells[i] == NARROW_NULL;
    }
}

VECTORISED static void read_keys(const KeyTable *table, const Column *columns, size_t start,
                                 size_t count, Keys *restrict keys) {
    Vector vector;
    memset(keys->words, 0, table->words * sizeof *keys->words);
    memset(keys->has_null, 0, count);
    for (size_t k = 0; k < table->columns; k++) {
        if (table->narrow) {
            add_narrow_key(&columns[k], start, count, keys->words[k / 2],
                           table->for_join ? keys->has_null : NULL);
            continue;
        }
        column_read(&columns[k], start, count, &vector);
        memcpy(keys->words[k], vector.cells, count * sizeof(int64_t));
        uint64_t *nulls = keys->words[table->columns];
        for (size_t i = 0; i < count; i++) {
            keys->has_null[i] |= vector.states[i];
            nulls[i] = nulls[i] << 1 | vector.states[i];
        }
    }
}

/* Makes a group of a key that first appears in this row, and gives its number. */
INLINE int32_t add_key(KeyTable *table, const uint64_t *key, size_t words, size_t row) {
    memcpy(table->keys + table->count * words, key, words * sizeof *key);
    table->firsts[table->count++] = (int32_t)row + 1;
    return (int32_t)table->count;
}

/* Inlined with the usual numbers of words. */
INLINE void number_batch(KeyTable *shared, const Keys *keys, size_t words, Range rows, bool add,
                         int32_t *groups) {
    enum { NEAR_BITS = 14 }; /* larger tables do not stay in the cache */
    KeyTable table = *shared;
    uint64_t key[MAX_KEYS + 1];
    for (size_t row = 0; table.slot_bits > NEAR_BITS && row < rows.end - rows.start; row++) {
        for (size_t i = 0; i < words; i++) {
            key[i] = keys->words[i][row];
        }
        __builtin_prefetch(&table.slots[home_slot(&table, key, words)]);
    }
    for (size_t row = rows.start; row < rows.end; row++) {
        for (size_t i = 0; i < words; i++) {
            key[i] = keys->words[i][row - rows.start];
        }
        int32_t *slot = find_slot(&table, key, words);
        if (!*slot && add) {
            *slot = add_key(&table, key, words, row);
        }
        groups[row] = add || (*slot && !(table.for_join && keys->has_null[row - rows.start]))
                          ? *slot
                          : NARROW_NULL;
    }
    shared->count = table.count;
}

/* Wide integers as narrow cells. Those that are negative or too large for that become null. */
INLINE const int32_t *read_clipped(const Column *column, size_t start, size_t count,
                                   int32_t *restrict room) {
    Vector vector;
    column_read(column, start, count, &vector);
    for (size_t i = 0; i < count; i++) {
        bool fits = ((uint64_t)vector.cells[i] <= INT32_MAX) & !vector.states[i];
        room[i] = fits ? (int32_t)vector.cells[i] : NARROW_NULL;
    }
    return room;
}

/* Only a column that is looked up may be wide. */
VECTORISED static void number_directly(KeyTable *table, const Column *column, Range rows, bool add,
                                       int32_t *restrict groups) {
    int32_t room[BATCH];
    size_t count = rows.end - rows.start;
    const int32_t *cells = column_is_small(column)
                               ? column_read_small(column, rows.start, count, room)
                               : read_clipped(column, rows.start, count, room);
    int32_t *slots = table->slots;
    uint32_t limit = table->limit;
    groups += rows.start;
    for (size_t i = 0; i < count; i++) {
        room[i] = (int32_t)((uint32_t)cells[i] < limit ? (uint32_t)cells[i] : limit);
    }
    for (size_t i = 0; add && i < count; i++) {
        if (!slots[room[i]]) {
            table->firsts[table->count++] = (int32_t)(rows.start + i) + 1;
            slots[room[i]] = (int32_t)table->count;
        }
    }
    UNROLLED for (size_t i = 0; i < count; i++) {
        groups[i] = slots[room[i]];
    }
    int32_t unknown = table->for_join ? (int32_t)limit : -1;
    for (size_t i = 0; !add && i < count; i++) {
        groups[i] = ((groups[i] == 0) | (room[i] == unknown)) ? NARROW_NULL : groups[i];
    }
}

static void number_range(KeyTable *table, const Column *columns, Range rows, bool add,
                         int32_t *groups) {
    if (table->limit) {
        number_directly(table, columns, rows, add, groups);
        return;
    }
    Keys keys;
    read_keys(table, columns, rows.start, rows.end - rows.start, &keys);
    if (table->words == 1) {
        number_batch(table, &keys, 1, rows, add, groups);
    } else if (table->words == 2) {
        number_batch(table, &keys, 2, rows, add, groups);
    } else {
        number_batch(table, &keys, table->words, rows, add, groups);
    }
}

typedef struct {
    const KeyTable *table;
    const Column *columns;
    int32_t *groups;
} Lookup;

static void look_up(void *context, Range rows) {
    const Lookup *job = context;
    KeyTable table = *job->table;
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        Range batch = {start, min_size(start + BATCH, rows.end)};
        number_range(&table, job->columns, batch, false, job->groups);
    }
}

/* Gives each row the group of its key, if that is known, on all cores. */
static void look_up_all(const KeyTable *table, const Column *columns, Range rows, int32_t *groups) {
    parallel_for_rows(rows, look_up, &(Lookup){table, columns, groups});
}

/* Numbers the few rows of a batch whose keys were not yet known when it was looked up. */
static void add_missing(KeyTable *table, const Column *columns, Range rows, int32_t *groups) {
    if (table->limit || table->words > 1) {
        number_range(table, columns, rows, true, groups);
        return;
    }
    Keys keys;
    read_keys(table, columns, rows.start, rows.end - rows.start, &keys);
    for (size_t row = rows.start; row < rows.end; row++) {
        if (groups[row] != NARROW_NULL) {
            continue;
        }
        const uint64_t *key = &keys.words[0][row - rows.start];
        int32_t *slot = find_slot(table, key, 1);
        if (!*slot) {
            *slot = add_key(table, key, 1, row);
        }
        groups[row] = *slot;
    }
}

VECTORISED static bool lacks_group(const int32_t *groups, Range rows) {
    int32_t bits = 0;
    for (size_t row = rows.start; row < rows.end; row++) {
        bits |= groups[row];
    }
    return bits < 0;
}

/* New keys are numbered in order, on one core. Most columns soon bring no more, so while that
 * holds, ever longer ranges are first looked up on all cores. */
static void add_all(KeyTable *table, const Column *columns, size_t rows, int32_t *groups) {
    size_t looked_up = 0;
    size_t quiet = 0; /* batches that brought no new key, less a few for each that did */
    for (size_t start = 0; start < rows; start += BATCH) {
        Range batch = {start, min_size(start + BATCH, rows)};
        if (start >= looked_up && quiet >= 4) {
            looked_up = min_size(start + 8 * quiet * BATCH, rows);
            look_up_all(table, columns, (Range){start, looked_up}, groups);
        }
        size_t known = table->count;
        if (start >= looked_up) {
            make_room(table);
            number_range(table, columns, batch, true, groups);
        } else if (lacks_group(groups, batch)) {
            make_room(table);
            add_missing(table, columns, batch, groups);
        }
        quiet = table->count == known ? quiet + 1 : quiet - min_size(quiet, 2);
    }
}

/* Each row's group. Without `add`, a key that is new has none. */
static Column number_rows(KeyTable *table, const Column *columns, bool add) {
    Column symbols[MAX_KEYS];
    for (size_t k = 0; k < table->columns; k++) {
        symbols[k] = column_interned(&columns[k]);
    }
    Column groups = column_new_index(columns->count, 0);
    make_room(table);
    if (add) {
        add_all(table, symbols, columns->count, groups.cells);
    } else {
        look_up_all(table, symbols, (Range){0, groups.count}, groups.cells);
    }
    for (size_t k = 0; k < table->columns; k++) {
        column_release(&symbols[k]);
    }
    groups.highest = table->count;
    return groups;
}

VECTORISED static void put_in_first_group(void *groups, Range rows) {
    for (size_t row = rows.start; row < rows.end; row++) {
        ((int32_t *)groups)[row] = 1;
    }
}

static Column one_group(size_t rows, Column *firsts) {
    Column groups = column_new_index(rows, 1);
    parallel_for_rows((Range){0, rows}, put_in_first_group, groups.cells);
    *firsts = column_new_index(1, rows);
    column_set(firsts, 0, 1, rows > 0);
    return groups;
}

Column rows_grouped(const Column *keys, size_t key_count, size_t rows, Column *firsts) {
    Column varied[MAX_KEYS];
    size_t count = 0;
    for (const Column *key = keys; key < keys + key_count; key++) {
        varied[count] = *key;
        count += rows == 0 || !column_is_constant(key);
    }
    if (count == 0) {
        return one_group(rows, firsts);
    }
    KeyTable table = key_table(count, all_narrow(varied, count));
    table.limit = count == 1 ? limit_of(varied, rows) : 0;
    Column groups = number_rows(&table, varied, true);
    *firsts = column_new_index(table.count, rows);
    for (size_t group = 0; group < table.count; group++) {
        column_set(firsts, group, table.firsts[group], true);
    }
    key_table_free(&table);
    return groups;
}

/* The right side's rows, chained by group in their order. Rows and groups count from 1. */
typedef struct {
    int32_t *first, *next; /* NARROW_NULL ends a chain */
    size_t *length;
} Chains;

static Chains chain_groups(const Column *groups) {
    Chains chains = {memory_zeroed(groups->highest + 1, sizeof(int32_t)),
                     memory_alloc(groups->count + 1, sizeof(int32_t)),
                     memory_zeroed(groups->highest + 1, sizeof(size_t))};
    for (size_t row = groups->count; row > 0; row--) {
        int32_t group = ((const int32_t *)groups->cells)[row - 1];
        chains.next[row] = chains.length[group]++ ? chains.first[group] : NARROW_NULL;
        chains.first[group] = (int32_t)row;
    }
    return chains;
}

static size_t count_joined(const Column *wanted, const Chains *chains) {
    size_t total = 0;
    for (size_t row = 0; row < wanted->count; row++) {
        int32_t group = ((const int32_t *)wanted->cells)[row];
        total += group == NARROW_NULL ? 1 : chains->length[group];
    }
    return total;
}

static void list_joined(const Column *wanted, const Chains *chains, int32_t *left, int32_t *right) {
    for (size_t row = 0; row < wanted->count; row++) {
        int32_t group = ((const int32_t *)wanted->cells)[row];
        int32_t match = group == NARROW_NULL ? NARROW_NULL : chains->first[group];
        do {
            *left++ = (int32_t)row + 1;
            *right++ = match;
        } while (match != NARROW_NULL && (match = chains->next[match]) != NARROW_NULL);
    }
}

/* Whether the left column's cells could be looked up directly, in slots for the right one's. */
static bool may_index(const Column *left) {
    return left->type == TYPE_INT || (column_is_small(left) && left->type != TYPE_TEXT);
}

void rows_keyed(const Column *left, const Column *right, size_t key_count, Column *left_groups,
                Column *right_groups) {
    uint32_t limit = 0;
    Column packed = {0};
    if (key_count == 1 && may_index(left)) {
        if (right->type == TYPE_INT && right->count < left->count) {
            packed = column_packed(right);
            right = &packed;
        }
        limit = limit_of(right, left->count + right->count);
    }
    bool narrow = limit || (all_narrow(left, key_count) && all_narrow(right, key_count));
    KeyTable table = key_table(key_count, narrow);
    table.for_join = true;
    table.limit = limit;
    *right_groups = number_rows(&table, right, true);
    *left_groups = number_rows(&table, left, false);
    column_release(&packed);
    key_table_free(&table);
}

bool rows_joined(const Column *left, const Column *right, size_t key_count, Column *left_rows,
                 Column *right_rows, Error *error) {
    Column wanted;
    Column offered;
    rows_keyed(left, right, key_count, &wanted, &offered);
    if (offered.highest == offered.count) { /* so each right row is the group of its number */
        column_release(&offered);
        *right_rows = wanted;
        return true;
    }
    Chains chains = chain_groups(&offered);
    size_t total = count_joined(&wanted, &chains);
    if (total <= MAX_ROWS) {
        *left_rows = column_new_index(total, left->count);
        *right_rows = column_new_index(total, right->count);
        list_joined(&wanted, &chains, left_rows->cells, right_rows->cells);
    }
    memory_free(chains.first);
    memory_free(chains.next);
    memory_free(chains.length);
    column_release(&offered);
    column_release(&wanted);
    return total <= MAX_ROWS || error_set(error, "the join would give %zu rows", total);
}
