/* Dates and times as ISO 8601 writes them. */
#ifndef LUTRA_CALENDAR_H
#define LUTRA_CALENDAR_H

#include <stdbool.h>
#include <stdint.h>

/* A token as in token.h: nanoseconds since 1970. It is a date, perhaps with a time after a T or a
 * blank, and then perhaps Z or an offset; with neither, it is in UTC. Decimals past the ninth are
 * dropped. Where the token ends depends only on which bytes are digits, and never on their values.
 */
const char *read_iso8601(const char *at, const char *end, bool has_decimal_comma, int64_t *cell);

#endif
