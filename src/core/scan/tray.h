/* The rows that one chunk gives to one table, before anyone knows where in it they belong. */
#ifndef LUTRA_TRAY_H
#define LUTRA_TRAY_H

#include "store.h"

/* Zero-initialise to start. Every wide column has nulls. */
typedef struct {
    LIST_OF(Target) columns;
    char *bytes;                     /* of all columns */
    size_t count, cleared, capacity; /* rows; those from `count` to `cleared` are null */
    size_t expected;                 /* the first capacity */
} Tray;

/* Makes at least `rows` more rows null, which may move the columns. */
void tray_make_room(Tray *tray, size_t rows);

bool tray_has_nulls(const Tray *tray, size_t column);

/* Copies the rows into columns like the tray's, from `row` on. Those need nulls only if it has any.
 */
void tray_copy(const Tray *tray, Column *columns, size_t row);

void tray_free(Tray *tray);

#endif
