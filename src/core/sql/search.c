/* A join searches its inner table once for each outer row. So the first search of a kind reads
 * every row, and later ones use an index, sorted by the columns that are compared. A query that
 * wants the least or greatest row within a bound gets rows in that order, and stops at the first.
 * One that sorts or groups a whole table gets its rows sorted, which is faster than SQLite's own
 * sort.
 */
#include "search.h"

#include <math.h>

#include "lutra/ops.h"

enum { MAX_EQUAL = 8, MAX_SORTED = 8, NO_TERM = -1, ANY_COLUMN = -1 };

typedef enum { BOUND_NONE, BOUND_INCLUDED, BOUND_EXCLUDED } Bound;
typedef enum { ORDER_ANY, ORDER_ASCENDING, ORDER_DESCENDING } Order;

/* Columns that equal a value, then perhaps one that lies within bounds. The values come in that
 * order. */
typedef struct {
    int columns[MAX_EQUAL + 1];
    int equal_count;
    Bound low, high;
    Order order; /* by the bounded column, which SQLite has been promised */
    /* If no condition is claimed, it may have been promised the order of these columns. */
    int sorted_by[MAX_SORTED];
    Order directions[MAX_SORTED];
    int sorted_count;
} Terms;

struct Plan {
    Terms terms;
    size_t uses;
    Column index;
    Column by_bounded; /* by that column alone, for a value that only SQLite can compare */
};

/* Claims a condition with either operator. Gives its number, or NO_TERM. */
static int claim(sqlite3_index_info *query, int column, int one, int other, int *values) {
    for (int i = 0; i < query->nConstraint; i++) {
        struct sqlite3_index_constraint term = query->aConstraint[i];
        bool fits = (term.op == one || term.op == other) && term.iColumn >= 0 &&
                    (column == ANY_COLUMN || term.iColumn == column);
        if (fits && term.usable && !query->aConstraintUsage[i].argvIndex &&
            sqlite3_stricmp(sqlite3_vtab_collation(query, i), "BINARY") == 0) {
            query->aConstraintUsage[i].argvIndex = ++*values;
            return i;
        }
    }
    return NO_TERM;
}

/* Sets `column`, if it was any. */
static Bound claim_bound(sqlite3_index_info *query, int *column, int excluding, int including,
                         int *values) {
    int term = claim(query, *column, excluding, including, values);
    if (term == NO_TERM) {
        return BOUND_NONE;
    }
    *column = query->aConstraint[term].iColumn;
    return query->aConstraint[term].op == excluding ? BOUND_EXCLUDED : BOUND_INCLUDED;
}

static bool claim_bounds(sqlite3_index_info *query, int column, Terms *terms) {
    int values = terms->equal_count;
    terms->low = claim_bound(query, &column, SQLITE_INDEX_CONSTRAINT_GT, SQLITE_INDEX_CONSTRAINT_GE,
                             &values);
    terms->high = claim_bound(query, &column, SQLITE_INDEX_CONSTRAINT_LT,
                              SQLITE_INDEX_CONSTRAINT_LE, &values);
    terms->columns[terms->equal_count] = column;
    return terms->low || terms->high;
}

static Terms claim_terms(sqlite3_index_info *query) {
    Terms terms = {0};
    for (int values = 0; values < MAX_EQUAL;) {
        int term = claim(query, ANY_COLUMN, SQLITE_INDEX_CONSTRAINT_EQ, 0, &values);
        if (term == NO_TERM) {
            break;
        }
        terms.columns[terms.equal_count++] = query->aConstraint[term].iColumn;
    }
    bool wants_order = query->nOrderBy == 1 && query->aOrderBy->iColumn >= 0;
    if (wants_order && claim_bounds(query, query->aOrderBy->iColumn, &terms)) {
        terms.order = query->aOrderBy->desc ? ORDER_DESCENDING : ORDER_ASCENDING;
    } else {
        claim_bounds(query, ANY_COLUMN, &terms);
    }
    return terms;
}

static void claim_order(const sqlite3_index_info *query, Terms *terms) {
    bool is_possible =
        query->nOrderBy <= MAX_SORTED && terms->equal_count == 0 && !terms->low && !terms->high;
    for (int i = 0; is_possible && i < query->nOrderBy; i++) {
        is_possible = query->aOrderBy[i].iColumn >= 0;
    }
    for (int i = 0; is_possible && i < query->nOrderBy; i++) {
        terms->sorted_by[i] = query->aOrderBy[i].iColumn;
        terms->directions[i] = query->aOrderBy[i].desc ? ORDER_DESCENDING : ORDER_ASCENDING;
        terms->sorted_count++;
    }
}

static int number_of(Searchable *table, Terms terms) {
    for (size_t i = 0; i < table->plans.count; i++) {
        if (memcmp(&table->plans.items[i].terms, &terms, sizeof terms) == 0) {
            return (int)i;
        }
    }
    LIST_ADD(&table->plans, (Plan){.terms = terms});
    return (int)table->plans.count - 1;
}

/* Nothing is known of the values, so each equality is taken to leave the square root of the rows.
 */
void search_plan(Searchable *table, sqlite3_index_info *query) {
    Terms terms = claim_terms(query);
    if (table->may_sort) {
        claim_order(query, &terms);
    }
    double rows = pow((double)table->rows, 1 / (1.0 + terms.equal_count));
    rows /= 1 << 2 * ((terms.low != BOUND_NONE) + (terms.high != BOUND_NONE));
    query->orderByConsumed = terms.order != ORDER_ANY || terms.sorted_count > 0;
    query->idxNum = number_of(table, terms);
    query->estimatedRows = (sqlite3_int64)rows + 1;
    query->estimatedCost = rows + 1;
}

/* SQLite converts between text and numbers by rules of its own, and only it may compare those. */
static bool is_comparable(const Column *column, sqlite3_value *value) {
    int type = sqlite3_value_type(value);
    return type == SQLITE_NULL || column->type == TYPE_NULL ||
           (is_textual(column->type) ? type == SQLITE_TEXT
                                     : type == SQLITE_INTEGER || type == SQLITE_FLOAT);
}

/* The sign of the cell less the value. A long double holds any 64-bit integer. */
static int compare(const Column *column, int64_t cell, sqlite3_value *value) {
    if (is_textual(column->type)) {
        const char *text = (const char *)sqlite3_value_text(value);
        return text_compare(cell_text(column->type, column->source, cell),
                            (Text){text ? text : "", (size_t)sqlite3_value_bytes(value)});
    }
    long double own = column->type == TYPE_FLOAT ? cell_float(cell) : (long double)cell;
    long double other = sqlite3_value_type(value) == SQLITE_FLOAT
                            ? sqlite3_value_double(value)
                            : (long double)sqlite3_value_int64(value);
    return (own > other) - (own < other);
}

/* A column of the index. Its nulls come last, whichever way it is sorted. */
typedef struct {
    const Column *column;
    bool descends;
} Key;

/* The first of the places that does not come before the value, or with `past` that comes after it.
 * With no value, the first null. */
static size_t bisect(Found found, Key key, sqlite3_value *value, bool past) {
    Range places = found.places;
    while (places.start < places.end) {
        size_t middle = (places.start + places.end) / 2;
        int64_t cell;
        bool is_before = column_get(key.column, (size_t)found.order[middle] - 1, &cell);
        if (is_before && value) {
            int sign = compare(key.column, cell, value);
            is_before = (key.descends ? -sign : sign) < past;
        }
        if (is_before) {
            places.start = middle + 1;
        } else {
            places.end = middle;
        }
    }
    return places.start;
}

static void narrow(Found *found, Key key, sqlite3_value *value, Bound bound, bool is_low) {
    if (!is_comparable(key.column, value)) {
        return;
    }
    if (sqlite3_value_type(value) == SQLITE_NULL) {
        found->places.end = found->places.start;
    } else if (is_low != key.descends) {
        found->places.start = bisect(*found, key, value, bound == BOUND_EXCLUDED);
    } else {
        found->places.end = bisect(*found, key, value, bound == BOUND_INCLUDED);
    }
}

/* Every row, in the order of the plan's columns from `first` up to `end`. Made on first use. */
static Found indexed(const Searchable *table, const Terms *terms, int first, int end,
                     Column *index) {
    if (!index->cells) {
        Column keys[MAX_EQUAL + 1];
        bool descending[MAX_EQUAL + 1];
        for (int i = first; i < end; i++) {
            keys[i - first] = table->columns[terms->columns[i]];
            descending[i - first] = i == terms->equal_count && terms->order == ORDER_DESCENDING;
        }
        *index = rows_sorted(keys, descending, (size_t)(end - first), table->rows);
    }
    return (Found){index->cells, {0, table->rows}};
}

static Found find_equal(const Searchable *table, Plan *plan, sqlite3_value **values) {
    const Terms *terms = &plan->terms;
    int key_count = terms->equal_count + (terms->low || terms->high);
    Found found = indexed(table, terms, 0, key_count, &plan->index);
    for (int i = 0; i < terms->equal_count; i++) {
        Key key = {&table->columns[terms->columns[i]], false};
        if (!is_comparable(key.column, values[i])) {
            return indexed(table, terms, terms->equal_count, key_count, &plan->by_bounded);
        }
        narrow(&found, key, values[i], BOUND_INCLUDED, true);
        narrow(&found, key, values[i], BOUND_INCLUDED, false);
    }
    return found;
}

static Found find_all_sorted(const Searchable *table, Plan *plan) {
    const Terms *terms = &plan->terms;
    if (!plan->index.cells) {
        Column keys[MAX_SORTED];
        bool descending[MAX_SORTED];
        for (int i = 0; i < terms->sorted_count; i++) {
            keys[i] = table->columns[terms->sorted_by[i]];
            descending[i] = terms->directions[i] == ORDER_DESCENDING;
        }
        plan->index =
            rows_sorted_nulls_least(keys, descending, (size_t)terms->sorted_count, table->rows);
    }
    return (Found){plan->index.cells, {0, table->rows}};
}

Found search_run(Searchable *table, int plan_number, sqlite3_value **values) {
    Plan *plan = &table->plans.items[plan_number];
    const Terms *terms = &plan->terms;
    if (terms->sorted_count > 0) {
        return find_all_sorted(table, plan);
    }
    bool is_bounded = terms->low || terms->high;
    bool is_first = plan->uses++ == 0 && terms->order == ORDER_ANY;
    if (is_first || (terms->equal_count == 0 && !is_bounded)) {
        return (Found){NULL, {0, table->rows}};
    }
    Found found = find_equal(table, plan, values);
    if (!is_bounded) {
        return found;
    }
    Key key = {&table->columns[terms->columns[terms->equal_count]],
               terms->order == ORDER_DESCENDING};
    values += terms->equal_count;
    found.places.end = bisect(found, key, NULL, false);
    if (terms->low) {
        narrow(&found, key, *values++, terms->low, true);
    }
    if (terms->high) {
        narrow(&found, key, *values, terms->high, false);
    }
    return found;
}

void search_free(Searchable *table) {
    for (size_t i = 0; i < table->plans.count; i++) {
        column_release(&table->plans.items[i].index);
        column_release(&table->plans.items[i].by_bounded);
    }
    LIST_FREE(&table->plans);
}
