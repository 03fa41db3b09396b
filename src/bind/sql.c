/* A database, with one statement at a time. */
#include <limits.h>

#include "bind.h"
#include "lutra/database.h"

#define DATABASE "lutra.Database"

typedef struct {
    sqlite3 *connection;
    Reader *reader; /* which owns the connection, if that is to a source */
    sqlite3_stmt *statement;
    lua_State *runner; /* of the statement, while it runs */
} Database;

/* A function of SQL that Lua computes, from texts to a text or null. */
typedef struct {
    Database *database;
    int number; /* in the list that `run` gets */
} TextFunction;

enum { FUNCTIONS_AT = 3 };

typedef struct {
    sqlite3_context *context;
    sqlite3_value **values;
    int count;
} TextCall;

static Database *check_database(lua_State *L) {
    Database *database = luaL_checkudata(L, 1, DATABASE);
    luaL_argcheck(L, database->connection, 1, "closed database");
    return database;
}

static int open_database(lua_State *L) {
    Database *database = push_object(L, DATABASE, sizeof *database);
    Error error;
    database->connection = sql_open(&error);
    return database->connection ? 1 : luaL_error(L, "%s", error.message);
}

static int read_database(lua_State *L) {
    Source *source = check_source(L, 1);
    Range range = check_range(L, 2, 3, source);
    Database *database = push_object(L, DATABASE, sizeof *database);
    Error error;
    database->reader = reader_open(source, range, &error);
    if (!database->reader) {
        return push_failure(L, &error);
    }
    database->connection = reader_connection(database->reader);
    return 1;
}

static int attach(lua_State *L) {
    const Database *database = check_database(L);
    size_t rows = check_size(L, 5, MAX_ROWS);
    size_t count;
    const Column *columns = check_columns(L, 4, rows, &count);
    Error error;
    if (!sql_attach(database->connection, luaL_checkstring(L, 2), luaL_checkstring(L, 3), columns,
                    count, rows, lua_toboolean(L, 6), &error)) {
        return luaL_error(L, "%s", error.message);
    }
    return 0;
}

/* Takes the function and a TextCall. It is called under protection, since SQLite is on the stack.
 */
static int call_with_texts(lua_State *L) {
    const TextCall *call = lua_touserdata(L, 2);
    lua_pop(L, 1);
    for (int i = 0; i < call->count; i++) {
        const char *text = (const char *)sqlite3_value_text(call->values[i]);
        if (!text) {
            return 0;
        }
        lua_pushlstring(L, text, (size_t)sqlite3_value_bytes(call->values[i]));
    }
    lua_call(L, call->count, 1);
    size_t length;
    const char *result = lua_tolstring(L, -1, &length);
    if (result) {
        sqlite3_result_text64(call->context, result, length, SQLITE_TRANSIENT, SQLITE_UTF8);
    }
    return 0;
}

static int error_as_text(lua_State *L) {
    luaL_tolstring(L, 1, NULL);
    return 1;
}

static void call_text_function(sqlite3_context *context, int count, sqlite3_value **values) {
    const TextFunction *function = sqlite3_user_data(context);
    lua_State *L = function->database->runner;
    TextCall call = {context, values, count};
    int top = lua_gettop(L);
    lua_pushcfunction(L, error_as_text);
    lua_pushcfunction(L, call_with_texts);
    lua_rawgeti(L, FUNCTIONS_AT, function->number);
    lua_pushlightuserdata(L, &call);
    if (lua_pcall(L, 2, 0, top + 1) != LUA_OK) {
        sqlite3_result_error(context, lua_tostring(L, -1), -1);
    }
    lua_settop(L, top);
}

/* Takes a name, how many arguments it has, and its number. */
static int declare(lua_State *L) {
    Database *database = check_database(L);
    const char *name = luaL_checkstring(L, 2);
    int arguments = (int)check_size(L, 3, 2);
    int number = (int)check_size(L, 4, INT_MAX);
    TextFunction *function = sqlite3_malloc(sizeof *function);
    if (function) {
        *function = (TextFunction){database, number};
    }
    if (!function || sqlite3_create_function_v2(database->connection, name, arguments,
                                                SQLITE_UTF8 | SQLITE_DETERMINISTIC, function,
                                                call_text_function, NULL, NULL, sqlite3_free)) {
        return luaL_error(L, "not enough memory");
    }
    return 0;
}

static void push_result_columns(lua_State *L, sqlite3_stmt *statement) {
    lua_newtable(L);
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        lua_newtable(L);
        lua_pushstring(L, sqlite3_column_name(statement, i));
        lua_setfield(L, -2, "name");
        lua_pushstring(L, sqlite3_column_decltype(statement, i));
        lua_setfield(L, -2, "declared");
        lua_rawseti(L, -2, i + 1);
    }
}

static int prepare(lua_State *L) {
    Database *database = check_database(L);
    const char *query = luaL_checkstring(L, 2);
    const char *rest;
    sqlite3_finalize(database->statement);
    if (sqlite3_prepare_v2(database->connection, query, -1, &database->statement, &rest)) {
        Error error;
        error_set(&error, "%s", sqlite3_errmsg(database->connection));
        return push_failure(L, &error);
    }
    lua_pushstring(L, rest);
    push_result_columns(L, database->statement);
    return 2;
}

static int parameters(lua_State *L) {
    sqlite3_stmt *statement = check_database(L)->statement;
    lua_newtable(L);
    for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++) {
        const char *name = sqlite3_bind_parameter_name(statement, i);
        lua_pushstring(L, name ? name : "?");
        lua_rawseti(L, -2, i);
    }
    return 1;
}

/* Blanks and comments make no statement, and give no columns. */
static int run(lua_State *L) {
    collect_symbols(L);
    Database *database = check_database(L);
    sqlite3_stmt *statement = database->statement;
    luaL_checktype(L, FUNCTIONS_AT, LUA_TTABLE);
    database->runner = L;
    size_t count;
    const Column *values = check_columns(L, 2, 1, &count);
    luaL_argcheck(L, count == (size_t)sqlite3_bind_parameter_count(statement), 2, "wrong count");
    count = (size_t)sqlite3_column_count(statement);
    Column *results = push_column_list(L, count);
    Error error;
    pin_symbols(); /* only the core holds those of the rows so far */
    bool has_run = true;
    if (statement && database->reader) {
        has_run = reader_query(database->reader, statement, values, results, &error);
    } else if (statement) {
        has_run = sql_run(statement, values, results, &error);
    }
    unpin_symbols();
    if (!has_run) {
        return push_failure(L, &error);
    }
    hand_over_columns(L, results, count);
    return 1;
}

/* Takes a schema's columns. Gives the columns read, whether the scan ended early, how many rows it
 * rejected, and the column to blame for the first. */
static int scan(lua_State *L) {
    collect_symbols(L);
    const Database *database = check_database(L);
    luaL_argcheck(L, database->reader && database->statement, 1, "nothing to scan");
    luaL_checktype(L, 2, LUA_TTABLE);
    Schema *schema = push_scratch(L, 1, sizeof *schema);
    check_schema_columns(L, 2, schema);
    Column *results = push_column_list(L, schema->column_count);
    ScanOutcome outcome;
    reader_scan(database->reader, database->statement, schema, results, &outcome);
    hand_over_columns(L, results, schema->column_count);
    check_interrupt(L);
    lua_pushboolean(L, outcome.is_damaged);
    lua_pushinteger(L, (lua_Integer)outcome.rejected);
    lua_pushinteger(L, (lua_Integer)outcome.first_column + 1);
    return 4;
}

static int release(lua_State *L) {
    Database *database = luaL_checkudata(L, 1, DATABASE);
    sqlite3_finalize(database->statement);
    if (database->reader) {
        reader_close(database->reader);
    } else {
        sqlite3_close(database->connection);
    }
    *database = (Database){0};
    return 0;
}

void bind_sql(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"attach", attach},         {"declare", declare}, {"prepare", prepare},
        {"parameters", parameters}, {"run", run},         {"scan", scan},
        {"__close", release},       {"__gc", release},    {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"database", open_database}, {"read_database", read_database}, {NULL, NULL}};
    define_class(L, DATABASE, methods);
    luaL_setfuncs(L, functions, 0);
}
