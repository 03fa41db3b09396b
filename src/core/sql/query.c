/* Running a statement, and keeping its rows as columns. */
#include <math.h>

#include "lutra/builder.h"
#include "lutra/memory.h"
#include "lutra/notice.h"
#include "lutra/parallel.h"
#include "lutra/sql.h"

enum { STEPS_BETWEEN_POLLS = 10000 };

static int is_cancelled(void *unused) {
    (void)unused;
    return parallel_cancelled();
}

sqlite3 *sql_connect(const char *name, int flags, const char *file_system, Error *error) {
    sqlite3 *database;
    int status = sqlite3_open_v2(name, &database, flags | SQLITE_OPEN_NOMUTEX, file_system);
    if (status != SQLITE_OK) {
        error_set(error, "%s", sqlite3_errstr(status));
        sqlite3_close(database);
        return NULL;
    }
    /* A misspelt "column" would otherwise pass for a string. */
    sqlite3_db_config(database, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_progress_handler(database, STEPS_BETWEEN_POLLS, is_cancelled, NULL);
    sql_add_percentiles(database);
    sql_add_scalars(database);
    return database;
}

sqlite3 *sql_open(Error *error) {
    return sql_connect(":memory:", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, NULL, error);
}

static void bind_value(sqlite3_stmt *statement, int number, const Column *value) {
    int64_t cell;
    if (!column_get(value, 0, &cell)) {
        sqlite3_bind_null(statement, number);
    } else if (is_textual(value->type)) {
        Text text = cell_text(value->type, value->source, cell);
        sqlite3_bind_text64(statement, number, text.data, text.length, SQLITE_STATIC, SQLITE_UTF8);
    } else if (value->type == TYPE_FLOAT) {
        sqlite3_bind_double(statement, number, cell_float(cell));
    } else {
        sqlite3_bind_int64(statement, number, cell);
    }
}

/* TYPE_NULL, TYPE_INT, TYPE_FLOAT and TYPE_SYMBOL each hold the values of those before. */
static Type type_of(sqlite3_stmt *statement, int column) {
    switch (sqlite3_column_type(statement, column)) {
    case SQLITE_NULL:
        return TYPE_NULL;
    case SQLITE_INTEGER:
        return TYPE_INT;
    case SQLITE_FLOAT:
        return isfinite(sqlite3_column_double(statement, column)) ? TYPE_FLOAT : TYPE_NULL;
    default:
        return TYPE_SYMBOL;
    }
}

static void widen(Builder *builder, Type type) {
    if (builder->type == TYPE_NULL) {
        builder->type = type;
    } else if (type == TYPE_FLOAT) {
        builder_to_float(builder);
    } else {
        builder_to_text(builder);
    }
}

static int64_t cell_as(Type type, sqlite3_stmt *statement, int column) {
    if (type == TYPE_SYMBOL) {
        const char *text = (const char *)sqlite3_column_text(statement, column);
        return symbol_intern(
            (Text){text ? text : "", (size_t)sqlite3_column_bytes(statement, column)});
    }
    return type == TYPE_FLOAT ? float_cell(sqlite3_column_double(statement, column))
                              : sqlite3_column_int64(statement, column);
}

static bool fits_float(int64_t integer) {
    return (Int128)(double)integer == integer;
}

/* `has_large` says of each column whether it has an integer that no float is equal to. */
static void add_row(sqlite3_stmt *statement, Builder *builders, bool *has_large, int count) {
    for (int column = 0; column < count; column++) {
        Builder *builder = &builders[column];
        Type type = type_of(statement, column);
        has_large[column] |=
            type == TYPE_INT && !fits_float(sqlite3_column_int64(statement, column));
        if (type > builder->type) {
            widen(builder, type);
        }
        bool present = type != TYPE_NULL;
        builder_add(builder, present ? cell_as(builder->type, statement, column) : 0, present);
    }
}

bool sql_run(sqlite3_stmt *statement, const Column *values, Column *results, Error *error) {
    for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++) {
        bind_value(statement, i + 1, &values[i]);
    }
    int count = sqlite3_column_count(statement);
    Builder *builders = memory_zeroed((size_t)count, sizeof(Builder));
    bool *has_large = memory_zeroed((size_t)count, sizeof(bool));
    int status;
    for (size_t rows = 0; (status = sqlite3_step(statement)) == SQLITE_ROW && rows < MAX_ROWS;
         rows++) {
        add_row(statement, builders, has_large, count);
    }
    for (int column = 0; column < count; column++) {
        if (has_large[column] && builders[column].type == TYPE_FLOAT) {
            notice_post(NOTICE_ROUNDED);
        }
        results[column] = status == SQLITE_DONE ? builder_column(&builders[column]) : (Column){0};
        builder_free(&builders[column]);
    }
    memory_free(builders);
    memory_free(has_large);
    return status == SQLITE_DONE ||
           error_set(error, "%s",
                     status == SQLITE_ROW ? "the result has too many rows"
                                          : sqlite3_errmsg(sqlite3_db_handle(statement)));
}
