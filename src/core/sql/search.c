/* A join searches its inner table once for each outer row. So the first search of a kind reads
 * every row, and later ones use an index, sorted by the columns that are compared. */
#include "search.h"

#include <math.h>

#include "lutra/ops.h"

enum { MAX_EQUAL = 8, NO_TERM = -1, ANY_COLUMN = -1 };

/* Columns that equal a value, then perhaps one that lies within bounds. The values come in that
 * order. */
typedef struct {
    int columns[MAX_EQUAL + 1];
    int equal_count, has_low, has_high;
} Terms;

typedef struct {
    Terms terms;
    size_t uses;
    Column order;
} Plan;

static Plan *plans_of(const Searchable *table, size_t *count) {
    *count = table->plans.length / sizeof(Plan);
    return (void *)table->plans.data;
}

/* Claims a condition with either operator. Gives its column, or NO_TERM. */
static int claim(sqlite3_index_info *query, int column, int one, int other, int *values) {
    for (int i = 0; i < query->nConstraint; i++) {
        struct sqlite3_index_constraint term = query->aConstraint[i];
        bool fits = (term.op == one || term.op == other) && term.iColumn >= 0 &&
                    (column == ANY_COLUMN || term.iColumn == column);
        if (fits && term.usable && !query->aConstraintUsage[i].argvIndex &&
            sqlite3_stricmp(sqlite3_vtab_collation(query, i), "BINARY") == 0) {
            query->aConstraintUsage[i].argvIndex = ++*values;
            return term.iColumn;
        }
    }
    return NO_TERM;
}

static Terms claim_terms(sqlite3_index_info *query) {
    Terms terms = {0};
    int values = 0;
    while (terms.equal_count < MAX_EQUAL) {
        int column = claim(query, ANY_COLUMN, SQLITE_INDEX_CONSTRAINT_EQ, 0, &values);
        if (column == NO_TERM) {
            break;
        }
        terms.columns[terms.equal_count++] = column;
    }
    int low =
        claim(query, ANY_COLUMN, SQLITE_INDEX_CONSTRAINT_GT, SQLITE_INDEX_CONSTRAINT_GE, &values);
    int high = claim(query, low, SQLITE_INDEX_CONSTRAINT_LT, SQLITE_INDEX_CONSTRAINT_LE, &values);
    terms.has_low = low != NO_TERM;
    terms.has_high = high != NO_TERM;
    terms.columns[terms.equal_count] = terms.has_low ? low : high;
    return terms;
}

static int number_of(Searchable *table, Terms terms) {
    size_t count;
    const Plan *plans = plans_of(table, &count);
    for (size_t i = 0; i < count; i++) {
        if (memcmp(&plans[i].terms, &terms, sizeof terms) == 0) {
            return (int)i;
        }
    }
    buffer_add(&table->plans, (Text){(const char *)&(Plan){.terms = terms}, sizeof(Plan)});
    return (int)count;
}

/* Nothing is known of the values, so each equality is taken to leave the square root of the rows.
 */
void search_plan(Searchable *table, sqlite3_index_info *query) {
    Terms terms = claim_terms(query);
    double rows = pow((double)table->rows, 1 / (1.0 + terms.equal_count));
    rows /= 1 << 2 * (terms.has_low + terms.has_high);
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

/* The sign of the cell less the value. Null is the greatest, as in the index. A long double holds
 * any 64-bit integer. */
static int compare(const Column *column, size_t row, sqlite3_value *value) {
    int64_t cell;
    if (!column_get(column, row, &cell)) {
        return 1;
    }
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

/* The first of the places whose cell is at least the value, or with `past` more than it. */
static size_t bisect(Found found, const Column *column, sqlite3_value *value, bool past) {
    Range places = found.places;
    while (places.start < places.end) {
        size_t middle = (places.start + places.end) / 2;
        if (compare(column, (size_t)found.order[middle] - 1, value) < past) {
            places.start = middle + 1;
        } else {
            places.end = middle;
        }
    }
    return places.start;
}

/* False if the rows cannot be narrowed by this value, and so not by those after it either. */
static bool narrow(Found *found, const Column *column, sqlite3_value *value, bool low, bool high) {
    if (!is_comparable(column, value)) {
        return false;
    }
    if (sqlite3_value_type(value) == SQLITE_NULL) {
        found->places.end = found->places.start;
    }
    found->places.start = low ? bisect(*found, column, value, false) : found->places.start;
    found->places.end = high ? bisect(*found, column, value, true) : found->places.end;
    return true;
}

static Column sorted(const Searchable *table, const Terms *terms, int key_count) {
    Column keys[MAX_EQUAL + 1];
    for (int i = 0; i < key_count; i++) {
        keys[i] = table->columns[terms->columns[i]];
    }
    return rows_sorted(keys, (bool[MAX_EQUAL + 1]){false}, (size_t)key_count, table->rows);
}

Found search_run(Searchable *table, int plan_number, sqlite3_value **values) {
    Plan *plan = &plans_of(table, &(size_t){0})[plan_number];
    const Terms *terms = &plan->terms;
    int key_count = terms->equal_count + (terms->has_low || terms->has_high);
    if (key_count == 0 || plan->uses++ == 0) {
        return (Found){NULL, {0, table->rows}};
    }
    if (!plan->order.cells) {
        plan->order = sorted(table, terms, key_count);
    }
    Found found = {plan->order.cells, {0, table->rows}};
    for (int i = 0; i < terms->equal_count; i++) {
        if (!narrow(&found, &table->columns[terms->columns[i]], *values++, true, true)) {
            return found;
        }
    }
    int bounded = terms->columns[terms->equal_count];
    if (terms->has_low) {
        narrow(&found, &table->columns[bounded], *values++, true, false);
    }
    if (terms->has_high) {
        narrow(&found, &table->columns[bounded], *values, false, true);
    }
    return found;
}

void search_free(Searchable *table) {
    size_t count;
    Plan *plans = plans_of(table, &count);
    for (size_t i = 0; i < count; i++) {
        column_release(&plans[i].order);
    }
    buffer_free(&table->plans);
}
