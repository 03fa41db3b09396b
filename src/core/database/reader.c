/* A connection that follows SQLite's advice for untrusted files, https://sqlite.org/security.html.
 * Pages may also point to one another again and again, so the work on a file is bounded by its
 * size.
 */
#include "gather.h"
#include "lutra/parallel.h"

enum {
    STEPS_BETWEEN_POLLS = 10000,
    LEAST_STEPS = 50000000,
    STEPS_FOR_A_BYTE = 100,
    LEAST_BYTES = 1 << 22,
    BYTES_FOR_A_BYTE = 16,
    LONGEST_STATEMENT = 1 << 20,
};

typedef struct {
    Symbol table, column;
} ColumnName;

struct Reader {
    sqlite3 *connection;
    Source *source;
    Range range;
    DatabaseFile file;
    size_t steps;                  /* how many more may be taken */
    LIST_OF(ColumnName) generated; /* whose values a file computes as it likes */
    Gathering *gathering;          /* during a scan */
};

static int must_stop(void *argument) {
    Reader *reader = argument;
    if (reader->steps < STEPS_BETWEEN_POLLS) {
        reader->steps = 0;
        return true;
    }
    reader->steps -= STEPS_BETWEEN_POLLS;
    return parallel_cancelled();
}

static size_t bytes_allowed(const Reader *reader) {
    return LEAST_BYTES + BYTES_FOR_A_BYTE * reader->file.bytes.length;
}

static void renew_allowances(Reader *reader) {
    reader->steps = LEAST_STEPS + STEPS_FOR_A_BYTE * reader->file.bytes.length;
    reader->file.allowance = bytes_allowed(reader);
}

static bool is_generated(const Reader *reader, const char *table, const char *column) {
    for (size_t i = 0; i < reader->generated.count; i++) {
        ColumnName name = reader->generated.items[i];
        if (!text_compare(symbol_text(name.table), (Text){table, strlen(table)}) &&
            !text_compare(symbol_text(name.column), (Text){column, strlen(column)})) {
            return true;
        }
    }
    return false;
}

static int authorize(void *reader, int action, const char *first, const char *second,
                     const char *database, const char *view) {
    (void)database, (void)view;
    switch (action) {
    case SQLITE_READ:
        return is_generated(reader, first, second) ? SQLITE_DENY : SQLITE_OK;
    case SQLITE_PRAGMA:
        return sqlite3_stricmp(first, "table_info") ? SQLITE_DENY : SQLITE_OK;
    case SQLITE_SELECT:
    case SQLITE_FUNCTION:
    case SQLITE_RECURSIVE:
        return SQLITE_OK;
    default:
        return SQLITE_DENY;
    }
}

static int note_generated(void *argument, int count, char **values, char **names) {
    Reader *reader = argument;
    (void)count, (void)names;
    LIST_ADD(&reader->generated, (ColumnName){symbol_keep((Text){values[0], strlen(values[0])}),
                                              symbol_keep((Text){values[1], strlen(values[1])})});
    return 0;
}

/* An aggregate gets each row inside SQLite's own loop, which is faster than a step for each. */
static void gather(sqlite3_context *context, int count, sqlite3_value **values) {
    Gathering *gathering = ((Reader *)sqlite3_user_data(context))->gathering;
    if (!gathering || (size_t)count != gathering->schema->column_count ||
        !gather_row(gathering, values)) {
        sqlite3_result_error(context, "no such function: gather", -1);
    }
}

static bool secure(Reader *reader) {
    static const char *const SETUP =
        "pragma cell_size_check = on; pragma temp_store = memory; pragma cache_size = 64;"
        "select tables.name, columns.name from sqlite_master tables,"
        " pragma_table_xinfo(tables.name) columns"
        " where tables.type = 'table' and tables.rootpage > 0 and columns.hidden = 2";
    sqlite3 *connection = reader->connection;
    sqlite3_db_config(connection, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_limit(connection, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(connection, SQLITE_LIMIT_LENGTH, (int)MAX_TEXT_LENGTH / 2); /* UTF-16 may grow */
    sqlite3_limit(connection, SQLITE_LIMIT_SQL_LENGTH, LONGEST_STATEMENT);
    sqlite3_progress_handler(connection, STEPS_BETWEEN_POLLS, must_stop, reader);
    return !sqlite3_drop_modules(connection, NULL) &&
           !sqlite3_create_function(connection, "gather", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                    reader, NULL, gather, sqlite3_result_null) &&
           !sqlite3_exec(connection, SETUP, note_generated, reader, NULL) &&
           !sqlite3_set_authorizer(connection, authorize, reader);
}

Reader *reader_open(Source *source, Range range, Error *error) {
    Reader *reader = memory_zeroed(1, sizeof *reader);
    reader->source = source_retain(source);
    reader->range = range;
    reader->file.bytes = source_text(source, range);
    renew_allowances(reader);
    reader->connection = database_file_open(&reader->file, error);
    if (reader->connection && secure(reader)) {
        return reader;
    }
    if (reader->connection) {
        error_set(error, "%s", sqlite3_errmsg(reader->connection));
    }
    reader_close(reader);
    return NULL;
}

void reader_close(Reader *reader) {
    if (reader) {
        sqlite3_close(reader->connection);
        source_release(reader->source);
        LIST_FREE(&reader->generated);
        memory_free(reader);
    }
}

sqlite3 *reader_connection(const Reader *reader) {
    return reader->connection;
}

bool reader_query(Reader *reader, sqlite3_stmt *statement, const Column *values, Column *results,
                  Error *error) {
    renew_allowances(reader);
    reader->file.allowance = SIZE_MAX; /* a join reads pages many times */
    if (sql_run(statement, values, results, error)) {
        return true;
    }
    return reader->steps == 0 &&
           error_set(error, "it takes too many steps for a file of this size");
}

void reader_scan(Reader *reader, sqlite3_stmt *statement, const Schema *schema, Column *results,
                 ScanOutcome *outcome) {
    Gathering gathering;
    renew_allowances(reader);
    gather_start(&gathering, schema, bytes_allowed(reader));
    reader->gathering = &gathering;
    gathering.outcome.is_damaged = sqlite3_step(statement) != SQLITE_ROW;
    sqlite3_reset(statement);
    reader->gathering = NULL;
    gather_finish(&gathering, source_origin(reader->source, reader->range.start)->file, results);
    *outcome = gathering.outcome;
    source_set_aside(reader->source, reader->range);
}
