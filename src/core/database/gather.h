/* The rows of a scan, on their way into columns. */
#ifndef LUTRA_GATHER_H
#define LUTRA_GATHER_H

#include "lutra/database.h"

typedef struct {
    Column chunk; /* being filled; wide */
    LIST_OF(Column) full;
} Gathered;

typedef struct {
    const Schema *schema;
    Gathered columns[MAX_SCHEMA_ENTRIES];
    size_t filled;    /* rows of the chunks */
    size_t allowance; /* how many more bytes the rows may take */
    Buffer texts;     /* that spans point into */
    Buffer padded;    /* the value that is being parsed */
    ScanOutcome outcome;
} Gathering;

void gather_start(Gathering *gathering, const Schema *schema, size_t allowance);
/* False once the allowance is spent. */
bool gather_row(Gathering *gathering, sqlite3_value **values);
void gather_finish(Gathering *gathering, Symbol file, Column *results);

#endif
