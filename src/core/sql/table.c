/* Columns as a virtual table. */
#include "lutra/memory.h"
#include "search.h"

typedef struct {
    sqlite3_vtab base;
    Searchable *data;
} Table;

typedef struct {
    sqlite3_vtab_cursor base;
    Searchable *data;
    Found found;
} Cursor;

static int connect_table(sqlite3 *database, void *context, int count, const char *const *arguments,
                         sqlite3_vtab **result, char **message) {
    (void)count, (void)arguments, (void)message;
    Searchable *data = context;
    int status = sqlite3_declare_vtab(database, symbol_text(data->schema).data);
    if (status == SQLITE_OK) {
        Table *table = memory_zeroed(1, sizeof *table);
        table->data = data;
        *result = &table->base;
    }
    return status;
}

static int disconnect_table(sqlite3_vtab *table) {
    memory_free(table);
    return SQLITE_OK;
}

static int plan(sqlite3_vtab *table, sqlite3_index_info *query) {
    search_plan(((Table *)table)->data, query);
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **result) {
    Cursor *cursor = memory_zeroed(1, sizeof *cursor);
    cursor->data = ((Table *)table)->data;
    *result = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor) {
    memory_free(cursor);
    return SQLITE_OK;
}

static int filter(sqlite3_vtab_cursor *base, int plan_number, const char *plan_name, int count,
                  sqlite3_value **values) {
    (void)plan_name, (void)count;
    Cursor *cursor = (Cursor *)base;
    cursor->found = search_run(cursor->data, plan_number, values);
    return SQLITE_OK;
}

static int advance(sqlite3_vtab_cursor *cursor) {
    ((Cursor *)cursor)->found.places.start++;
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *cursor) {
    Range places = ((Cursor *)cursor)->found.places;
    return places.start >= places.end;
}

static size_t current_row(const Cursor *cursor) {
    size_t place = cursor->found.places.start;
    return cursor->found.order ? (size_t)cursor->found.order[place] - 1 : place;
}

static int read_cell(sqlite3_vtab_cursor *base, sqlite3_context *result, int number) {
    const Cursor *cursor = (Cursor *)base;
    const Column *column = &cursor->data->columns[number];
    int64_t cell;
    if (!column_get(column, current_row(cursor), &cell)) {
        sqlite3_result_null(result);
    } else if (is_textual(column->type)) {
        Text text = cell_text(column->type, column->source, cell);
        sqlite3_result_text64(result, text.data, text.length, SQLITE_STATIC, SQLITE_UTF8);
    } else if (column->type == TYPE_FLOAT) {
        sqlite3_result_double(result, cell_float(cell));
    } else {
        sqlite3_result_int64(result, cell);
    }
    return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid) {
    *rowid = (sqlite3_int64)current_row((Cursor *)cursor) + 1;
    return SQLITE_OK;
}

static void release(void *context) {
    Searchable *data = context;
    search_free(data);
    for (size_t i = 0; i < data->count; i++) {
        column_release(&data->columns[i]);
    }
    memory_free(data);
}

bool sql_attach(sqlite3 *database, const char *name, const char *schema, const Column *columns,
                size_t count, size_t rows, bool may_sort, Error *error) {
    /* With no xCreate, a module is a table of its own name. */
    static const sqlite3_module module = {.xConnect = connect_table,
                                          .xBestIndex = plan,
                                          .xDisconnect = disconnect_table,
                                          .xOpen = open_cursor,
                                          .xClose = close_cursor,
                                          .xFilter = filter,
                                          .xNext = advance,
                                          .xEof = is_at_end,
                                          .xColumn = read_cell,
                                          .xRowid = read_rowid};
    Searchable *data = memory_alloc(1, sizeof *data + count * sizeof(Column));
    *data = (Searchable){symbol_keep((Text){schema, strlen(schema)}), count, .rows = rows,
                         .may_sort = may_sort};
    for (size_t i = 0; i < count; i++) {
        data->columns[i] = column_share(&columns[i]);
        data->columns[i].type = columns[i].type == TYPE_UINT ? TYPE_INT : columns[i].type;
    }
    return sqlite3_create_module_v2(database, name, &module, data, release) == SQLITE_OK ||
           error_set(error, "%s", sqlite3_errmsg(database));
}
