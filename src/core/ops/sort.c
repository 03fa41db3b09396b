/* A stable radix sort by the first key, and then of each run of ties by the next. Every cell is
 * first turned into an unsigned number of the same order. */
#include <stdlib.h>

#include "lutra/memory.h"
#include "lutra/ops.h"
#include "lutra/parallel.h"
#include "sort.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, SHORT_DIGIT_BITS = 7 };

static int compare_rows(const void *a, const void *b, void *column) {
    int64_t x;
    int64_t y;
    bool has_x = column_get(column, (size_t) * (const int32_t *)a, &x);
    bool has_y = column_get(column, (size_t) * (const int32_t *)b, &y);
    return has_x && has_y ? cell_compare(column, x, y) : has_y - has_x;
}

/* The rank of each cell among the distinct texts. Comparing text is slow, so only those are. */
static Column text_ranks(const Column *texts) {
    Column firsts;
    Column groups = rows_grouped(texts, 1, texts->count, &firsts);
    Column distinct;
    columns_take(texts, 1, &firsts, &distinct);
    int32_t *order = memory_alloc(distinct.count, sizeof *order);
    for (size_t i = 0; i < distinct.count; i++) {
        order[i] = (int32_t)i;
    }
    qsort_r(order, distinct.count, sizeof *order, compare_rows, &distinct);
    Column ranks = column_new(TYPE_INT, WIDTH_NARROW, distinct.count, true);
    for (size_t i = 0; i < distinct.count; i++) {
        int64_t cell;
        size_t group = (size_t)order[i];
        column_set(&ranks, group, (int64_t)i, column_get(&distinct, group, &cell));
    }
    Column result;
    columns_take(&ranks, 1, &groups, &result);
    memory_free(order);
    column_release(&firsts);
    column_release(&groups);
    column_release(&distinct);
    column_release(&ranks);
    return result;
}

static inline uint64_t ordered(Type type, int64_t cell) {
    const uint64_t sign = (uint64_t)1 << 63;
    if (type == TYPE_FLOAT && cell < 0) {
        return ~(uint64_t)cell;
    }
    return type == TYPE_UINT ? (uint64_t)cell : (uint64_t)cell ^ sign;
}

/* Moves rows with a null key to the end, and returns how many are left before them. */
static size_t read_keys(const Column *column, bool descending, Items items, size_t count,
                        int32_t *spare) {
    size_t present = 0;
    size_t nulls = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t cell;
        int32_t row = items.rows[i];
        if (column_get(column, (size_t)row - 1, &cell)) {
            uint64_t key = ordered(column->type, cell);
            items.keys[present] = descending ? ~key : key;
            items.rows[present++] = row;
        } else {
            spare[nulls++] = row;
        }
    }
    memcpy(items.rows + present, spare, nulls * sizeof *spare);
    return present;
}

static void radix_pass(Items from, Items to, size_t count, uint64_t lowest, int shift, int bits) {
    uint32_t digits = 1U << bits;
    uint32_t places[DIGITS];
    memset(places, 0, digits * sizeof *places);
    for (size_t i = 0; i < count; i++) {
        places[(from.keys[i] - lowest) >> shift & (digits - 1)]++;
    }
    for (uint32_t digit = 0, place = 0; digit < digits; digit++) {
        uint32_t size = places[digit];
        places[digit] = place;
        place += size;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t place = places[(from.keys[i] - lowest) >> shift & (digits - 1)]++;
        to.keys[place] = from.keys[i];
        to.rows[place] = from.rows[i];
    }
}

/* Merges the ascending runs before and after `middle`. */
static void merge(Items items, Items spare, size_t middle, size_t end) {
    memcpy(spare.keys, items.keys, middle * sizeof *items.keys);
    memcpy(spare.rows, items.rows, middle * sizeof *items.rows);
    size_t left = 0;
    size_t to = 0;
    for (size_t right = middle; left < middle && right < end; to++) {
        bool takes_right = items.keys[right] < spare.keys[left];
        const int32_t *row = takes_right ? &items.rows[right] : &spare.rows[left];
        items.keys[to] = takes_right ? items.keys[right] : spare.keys[left];
        items.rows[to] = *row;
        right += takes_right;
        left += !takes_right;
    }
    memcpy(items.keys + to, spare.keys + left, (middle - left) * sizeof *items.keys);
    memcpy(items.rows + to, spare.rows + left, (middle - left) * sizeof *items.rows);
}

/* Tables that were each in order and then put end to end need only merging. False for others. */
static bool merge_runs(Items items, Items spare, size_t count) {
    enum { MOST_RUNS = 4 };
    size_t ends[MOST_RUNS];
    size_t runs = 0;
    for (size_t i = 1; i <= count; i++) {
        if (i == count || items.keys[i] < items.keys[i - 1]) {
            if (runs == MOST_RUNS) {
                return false;
            }
            ends[runs++] = i;
        }
    }
    for (size_t run = 1; run < runs; run++) {
        merge(items, spare, ends[run - 1], ends[run]);
    }
    return true;
}

static void radix_sort(Items items, Items spare, size_t count) {
    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;
    for (size_t i = 0; i < count; i++) {
        lowest = items.keys[i] < lowest ? items.keys[i] : lowest;
        highest = items.keys[i] > highest ? items.keys[i] : highest;
    }
    Items from = items;
    int bits = count < DIGITS ? SHORT_DIGIT_BITS : DIGIT_BITS;
    for (int shift = 0; shift < 64 && (highest - lowest) >> shift; shift += bits) {
        if (parallel_cancelled()) {
            break;
        }
        Items to = from.rows == items.rows ? spare : items;
        radix_pass(from, to, count, lowest, shift, bits);
        from = to;
    }
    if (from.rows != items.rows) {
        memcpy(items.keys, from.keys, count * sizeof *from.keys);
        memcpy(items.rows, from.rows, count * sizeof *from.rows);
    }
}

Items items_new(size_t count) {
    return (Items){memory_alloc(count, sizeof(uint64_t)), memory_alloc(count, sizeof(int32_t))};
}

void items_free(Items items) {
    memory_free(items.keys);
    memory_free(items.rows);
}

static void insertion_sort(Items items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint64_t key = items.keys[i];
        int32_t row = items.rows[i];
        size_t at = i;
        for (; at > 0 && items.keys[at - 1] > key; at--) {
            items.keys[at] = items.keys[at - 1];
            items.rows[at] = items.rows[at - 1];
        }
        items.keys[at] = key;
        items.rows[at] = row;
    }
}

void items_sort(Items items, Items spare, size_t count) {
    enum { FEW = 64 };
    if (count <= FEW) {
        insertion_sort(items, count);
    } else if (!merge_runs(items, spare, count)) {
        radix_sort(items, spare, count);
    }
}

typedef struct {
    const Column *keys;
    const bool *descending;
    size_t key_count;
    bool are_nulls_least;
    Column *comparable; /* each key, once it is needed; text as its ranks */
    size_t prepared;
    Items spare;
} Sorting;

/* NOLINTNEXTLINE(misc-no-recursion): once for each key */
static void sort_ties(Sorting *job, size_t k, Items items, size_t count) {
    if (k == job->prepared) {
        const Column *key = &job->keys[job->prepared++];
        job->comparable[k] = is_textual(key->type) ? text_ranks(key) : column_share(key);
    }
    size_t present =
        read_keys(&job->comparable[k], job->descending[k], items, count, job->spare.rows);
    items_sort(items, job->spare, present);
    for (size_t start = 0; k + 1 < job->key_count && start < count;) {
        size_t end = start < present ? start + 1 : count;
        while (end < present && items.keys[end] == items.keys[start]) {
            end++;
        }
        if (end - start > 1) {
            sort_ties(job, k + 1, (Items){items.keys + start, items.rows + start}, end - start);
        }
        start = end;
    }
    if (job->are_nulls_least && !job->descending[k] && present < count) {
        memcpy(job->spare.rows, items.rows, present * sizeof *items.rows);
        memmove(items.rows, items.rows + present, (count - present) * sizeof *items.rows);
        memcpy(items.rows + count - present, job->spare.rows, present * sizeof *items.rows);
    }
}

static Column sorted(Sorting job, size_t rows) {
    Column index = column_new_index(rows, rows);
    Items items = {memory_alloc(rows, sizeof(uint64_t)), index.cells};
    job.comparable = memory_alloc(job.key_count, sizeof(Column));
    job.spare = items_new(rows);
    for (size_t row = 0; row < rows; row++) {
        items.rows[row] = (int32_t)row + 1;
    }
    if (job.key_count > 0) {
        sort_ties(&job, 0, items, rows);
    }
    for (size_t k = 0; k < job.prepared; k++) {
        column_release(&job.comparable[k]);
    }
    memory_free(job.comparable);
    memory_free(items.keys);
    items_free(job.spare);
    return index;
}

Column rows_sorted(const Column *keys, const bool *descending, size_t key_count, size_t rows) {
    return sorted((Sorting){keys, descending, key_count, .are_nulls_least = false}, rows);
}

Column rows_sorted_nulls_least(const Column *keys, const bool *descending, size_t key_count,
                               size_t rows) {
    return sorted((Sorting){keys, descending, key_count, .are_nulls_least = true}, rows);
}

/* The values are put side by side by group, and each group is sorted for itself. */
typedef struct {
    Items items, spare;
    uint32_t *ends; /* by group */
    size_t groups, shares;
    int64_t per_million;
    int32_t *chosen;
} Ranking;

static void rank_share(void *context, size_t share) {
    const Ranking *job = context;
    size_t last = job->groups * (share + 1) / job->shares;
    for (size_t group = job->groups * share / job->shares + 1; group <= last; group++) {
        size_t start = job->ends[group - 1];
        size_t count = job->ends[group] - start;
        Items own = {job->items.keys + start, job->items.rows + start};
        items_sort(own, (Items){job->spare.keys + start, job->spare.rows + start}, count);
        job->chosen[group] = count ? own.rows[nearest_rank(count, job->per_million) - 1] : 0;
    }
}

/* Leaves each group's end where its start was. */
static void put_by_group(const Column *keys, const int32_t *groups, Ranking *job) {
    int64_t cell;
    for (size_t row = 0; row < keys->count; row++) {
        job->ends[groups[row] + 1] += column_get(keys, row, &cell);
    }
    for (size_t group = 1; group <= job->groups; group++) {
        job->ends[group] += job->ends[group - 1];
    }
    for (size_t row = 0; row < keys->count; row++) {
        if (column_get(keys, row, &cell)) {
            uint32_t place = job->ends[groups[row]]++;
            job->items.keys[place] = ordered(keys->type, cell);
            job->items.rows[place] = (int32_t)row + 1;
        }
    }
}

int32_t *rows_at_percentile(const Column *values, const Column *groups, int64_t per_million) {
    enum { MOST_SHARES = 256, LEAST_ROWS = 4096 };
    Ranking job = {items_new(values->count),
                   items_new(values->count),
                   memory_zeroed(groups->highest + 2, sizeof(uint32_t)),
                   groups->highest,
                   min_size(divide_up(values->count + 1, LEAST_ROWS), MOST_SHARES),
                   per_million,
                   memory_zeroed(groups->highest + 1, sizeof(int32_t))};
    Column keys = is_textual(values->type) ? text_ranks(values) : column_share(values);
    put_by_group(&keys, groups->cells, &job);
    parallel_for(job.shares, rank_share, &job);
    column_release(&keys);
    items_free(job.items);
    items_free(job.spare);
    memory_free(job.ends);
    return job.chosen;
}
