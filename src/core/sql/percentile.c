/* Percentiles as SQL aggregates. They rank as those of `group` do, and keep integers exact. */
#include <math.h>
#include <stdio.h>

#include "lutra/builder.h"
#include "lutra/ops.h"
#include "lutra/sql.h"

enum { MILLION = 1000000, PER_CENT = MILLION / 100 };

typedef struct {
    Builder values;
    int64_t per_million;
} Sample;

static bool is_number(sqlite3_value *value) {
    return sqlite3_value_type(value) == SQLITE_INTEGER || sqlite3_value_type(value) == SQLITE_FLOAT;
}

static void add_number(Builder *values, sqlite3_value *value) {
    if (sqlite3_value_type(value) == SQLITE_FLOAT && values->type != TYPE_FLOAT) {
        builder_to_float(values);
    }
    if (values->type == TYPE_FLOAT) {
        builder_add(values, float_cell(sqlite3_value_double(value)), true);
    } else {
        values->type = TYPE_INT;
        builder_add(values, sqlite3_value_int64(value), true);
    }
}

static void step(sqlite3_context *context, int count, sqlite3_value **arguments) {
    Sample *sample = sqlite3_aggregate_context(context, sizeof *sample);
    double percent =
        count == 2 ? sqlite3_value_double(arguments[1]) : *(double *)sqlite3_user_data(context);
    if (!sample) {
        sqlite3_result_error_nomem(context);
    } else if (percent < 0 || percent > 100 || (count == 2 && !is_number(arguments[1]))) {
        sqlite3_result_error(context, "a percentile is from 0 to 100", -1);
    } else if (is_number(arguments[0])) {
        sample->per_million = llround(percent * PER_CENT);
        add_number(&sample->values, arguments[0]);
    } else if (sqlite3_value_type(arguments[0]) != SQLITE_NULL) {
        sqlite3_result_error(context, "a percentile needs numbers, not text", -1);
    }
}

static int64_t ranked(const Sample *sample) {
    Column values = builder_column(&sample->values);
    Column order = rows_sorted(&values, &(bool){false}, 1, values.count);
    int64_t row;
    int64_t cell;
    column_get(&order, nearest_rank(values.count, sample->per_million) - 1, &row);
    column_get(&values, (size_t)row - 1, &cell);
    column_release(&order);
    column_release(&values);
    return cell;
}

static void finish(sqlite3_context *context) {
    Sample *sample = sqlite3_aggregate_context(context, 0);
    if (!sample || sample->values.type == TYPE_NULL) {
        return;
    }
    if (sample->values.type == TYPE_FLOAT) {
        sqlite3_result_double(context, cell_float(ranked(sample)));
    } else {
        sqlite3_result_int64(context, ranked(sample));
    }
    builder_free(&sample->values);
}

static void add(sqlite3 *database, const char *name, int arguments, double *percent) {
    sqlite3_create_function(database, name, arguments, SQLITE_UTF8 | SQLITE_DETERMINISTIC, percent,
                            NULL, step, finish);
}

void sql_add_percentiles(sqlite3 *database) {
    static double whole[101];
    static double almost_all = 99.9;
    for (int percent = 0; percent <= 100; percent++) {
        char name[16];
        snprintf(name, sizeof name, "p%d", percent);
        whole[percent] = percent;
        add(database, name, 1, &whole[percent]);
    }
    add(database, "median", 1, &whole[50]);
    add(database, "p99_9", 1, &almost_all);
    add(database, "percentile", 2, NULL);
}
