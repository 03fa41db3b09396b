/* Finding the rows of a virtual table that a query's conditions may hold for. */
#ifndef LUTRA_SQL_SEARCH_H
#define LUTRA_SQL_SEARCH_H

#include "lutra/sql.h"

typedef struct Plan Plan; /* search.c's own */

typedef struct {
    Symbol schema;
    size_t count, rows;
    bool may_sort;
    LIST_OF(Plan) plans;
    Column columns[];
} Searchable;

typedef struct {
    const int32_t *order; /* row numbers from 1; NULL for the table's own order */
    Range places;         /* in that order */
} Found;

/* As xBestIndex. */
void search_plan(Searchable *table, sqlite3_index_info *query);
/* As xFilter. SQLite tests each row again, so this may find too many, but never too few. */
Found search_run(Searchable *table, int plan_number, sqlite3_value **values);
void search_free(Searchable *table);

#endif
