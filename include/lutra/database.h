/* An SQLite database in a source, which may be cut, damaged or hostile. No file is opened or made.
 * For the main thread only. */
#ifndef LUTRA_DATABASE_H
#define LUTRA_DATABASE_H

#include "lutra/sql.h"
#include "lutra/structured.h"

/* What SQLite reads in place of a file. */
typedef struct {
    Text bytes;
    size_t allowance; /* how many more bytes it may read */
} DatabaseFile;

/* A read-only connection, or NULL. The file must outlive it. */
sqlite3 *database_file_open(DatabaseFile *file, Error *error);

typedef struct Reader Reader;

/* Shares the source. Views, generated columns and virtual tables cannot be read. */
Reader *reader_open(Source *source, Range range, Error *error);
/* Accepts NULL. Every statement must have been finalised. */
void reader_close(Reader *reader);
sqlite3 *reader_connection(const Reader *reader);

/* As sql_run, but within a number of steps that grows with the size of the database. */
bool reader_query(Reader *reader, sqlite3_stmt *statement, const Column *values, Column *results,
                  Error *error);

typedef struct {
    size_t rejected;     /* rows that lack a required value, or have one of another type */
    size_t first_column; /* to blame in the first of those */
    bool is_damaged;     /* the scan ended early */
} ScanOutcome;

/* Runs `SELECT gather(a, b, ...) FROM ...`, which has an argument for each column of the schema.
 * `results` gets the rows up to any damage. */
void reader_scan(Reader *reader, sqlite3_stmt *statement, const Schema *schema, Column *results,
                 ScanOutcome *outcome);

#endif
