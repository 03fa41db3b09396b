/* The rows that one chunk gives to one table, before anyone knows where in it they belong. */
#ifndef LUTRA_TRAY_H
#define LUTRA_TRAY_H

#include "store.h"

enum { MAX_TRAY_COLUMNS = 2 * (MAX_FIELDS + 1) + 1 };

/* Rows from `count` on are null. Every wide column has nulls. */
typedef struct {
    Target columns[MAX_TRAY_COLUMNS];
    size_t column_count;
    size_t count, capacity;
} Tray;

/* A tray's rows, in one piece of memory. */
typedef struct {
    char *bytes;
    size_t count;
    uint8_t has_nulls[MAX_TRAY_COLUMNS];
} Packed;

void tray_add_column(Tray *tray, Type type, bool narrow, const char *base);

/* Makes room for more rows, which moves the columns. */
void tray_grow(Tray *tray);

/* Ends the tray. The caller frees the result's bytes. */
Packed tray_pack(Tray *tray);

/* Copies the rows into columns like the tray's, from `row` on. Those need nulls only if it has any.
 */
void tray_unpack(const Packed *packed, Column *columns, size_t column_count, size_t row);

#endif
