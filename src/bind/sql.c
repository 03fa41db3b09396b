/* A database, with one statement at a time. */
#include "lutra/sql.h"

#include "bind.h"

#define DATABASE "lutra.Database"

typedef struct {
    sqlite3 *connection;
    sqlite3_stmt *statement;
} Database;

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

static int attach(lua_State *L) {
    const Database *database = check_database(L);
    size_t rows = check_size(L, 5, MAX_ROWS);
    size_t count;
    const Column *columns = check_columns(L, 4, rows, &count);
    Error error;
    if (!sql_attach(database->connection, luaL_checkstring(L, 2), luaL_checkstring(L, 3), columns,
                    count, rows, &error)) {
        return luaL_error(L, "%s", error.message);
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
    sqlite3_stmt *statement = check_database(L)->statement;
    size_t count;
    const Column *values = check_columns(L, 2, 1, &count);
    luaL_argcheck(L, count == (size_t)sqlite3_bind_parameter_count(statement), 2, "wrong count");
    count = (size_t)sqlite3_column_count(statement);
    Column *results = push_column_list(L, count);
    Error error;
    if (statement && !sql_run(statement, values, results, &error)) {
        return push_failure(L, &error);
    }
    hand_over_columns(L, results, count);
    return 1;
}

static int release(lua_State *L) {
    Database *database = luaL_checkudata(L, 1, DATABASE);
    sqlite3_finalize(database->statement);
    sqlite3_close(database->connection);
    *database = (Database){0};
    return 0;
}

void bind_sql(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"attach", attach}, {"prepare", prepare}, {"parameters", parameters},
        {"run", run},       {"__close", release}, {"__gc", release},
        {NULL, NULL}};
    static const luaL_Reg functions[] = {{"database", open_database}, {NULL, NULL}};
    define_class(L, DATABASE, methods);
    luaL_setfuncs(L, functions, 0);
}
