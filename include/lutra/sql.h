/* SQL over columns, by SQLite. Tables are virtual: it reads their cells where they lie.
 * For the main thread only. */
#ifndef LUTRA_SQL_H
#define LUTRA_SQL_H

#include <sqlite3.h>

#include "lutra/column.h"

/* A connection as sqlite3_open_v2 makes it, with lutra's functions; or NULL. End it with
 * sqlite3_close. */
sqlite3 *sql_connect(const char *name, int flags, const char *file_system, Error *error);

/* The same for an empty database in memory. */
sqlite3 *sql_open(Error *error);

/* Offers the columns, which it shares, as a table. `schema` is a CREATE TABLE statement for them.
 * SQLite has no unsigned integers, so it gets the signed ones with the same bits. With `may_sort`,
 * the table sorts its own rows for a query. */
bool sql_attach(sqlite3 *database, const char *name, const char *schema, const Column *columns,
                size_t count, size_t rows, bool may_sort, Error *error);

/* Binds each of the statement's parameters to the first cell of a column, and runs it. `results`
 * gets a column for each of its own: floats where they mix with integers, and text where that mixes
 * with numbers. */
bool sql_run(sqlite3_stmt *statement, const Column *values, Column *results, Error *error);

/* Adds percentile(x, p), median(x), p0(x) to p100(x), and p99_9(x), all by nearest rank. */
void sql_add_percentiles(sqlite3 *database);

/* Adds regexp, and duration(x), instant, ticks, bytes and percent, which only round. */
void sql_add_scalars(sqlite3 *database);

#endif
