/* SQL's functions of one row: regexp, and those that name a unit. */
#include <math.h>
#include <regex.h>
#include <stdlib.h>

#include "lutra/sql.h"

static void free_pattern(void *pattern) {
    regfree(pattern);
    free(pattern);
}

static regex_t *compile(sqlite3_context *context, const char *written) {
    regex_t *pattern = malloc(sizeof *pattern);
    if (!pattern) {
        sqlite3_result_error_nomem(context);
    } else if (regcomp(pattern, written, REG_EXTENDED | REG_NOSUB)) {
        sqlite3_result_error(context, "regexp needs a POSIX extended regular expression", -1);
        free(pattern);
        return NULL;
    }
    return pattern;
}

/* SQLite keeps the compiled pattern from row to row, but may free it as soon as it is handed over.
 */
static void regexp(sqlite3_context *context, int count, sqlite3_value **values) {
    (void)count;
    const char *written = (const char *)sqlite3_value_text(values[0]);
    const char *text = (const char *)sqlite3_value_text(values[1]);
    if (!written || !text) {
        return;
    }
    regex_t *kept = sqlite3_get_auxdata(context, 0);
    regex_t *pattern = kept ? kept : compile(context, written);
    if (pattern) {
        sqlite3_result_int(context, regexec(pattern, text, 0, NULL, 0) == 0);
    }
    if (pattern && !kept) {
        sqlite3_set_auxdata(context, 0, pattern, free_pattern);
    }
}

static void as_it_is(sqlite3_context *context, int count, sqlite3_value **values) {
    (void)count;
    sqlite3_result_value(context, values[0]);
}

static void as_whole(sqlite3_context *context, int count, sqlite3_value **values) {
    if (sqlite3_value_type(values[0]) != SQLITE_FLOAT) {
        as_it_is(context, count, values);
    } else if (fabs(sqlite3_value_double(values[0])) < 0x1p63) {
        sqlite3_result_int64(context, llround(sqlite3_value_double(values[0])));
    } else {
        sqlite3_result_error(context, "overflow: a result does not fit in 64 bits", -1);
    }
}

void sql_add_scalars(sqlite3 *database) {
    static const struct {
        const char *name;
        int arguments;
        void (*call)(sqlite3_context *, int, sqlite3_value **);
    } all[] = {{"regexp", 2, regexp},  {"duration", 1, as_whole}, {"instant", 1, as_whole},
               {"ticks", 1, as_whole}, {"bytes", 1, as_whole},    {"percent", 1, as_it_is}};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
        sqlite3_create_function(database, all[i].name, all[i].arguments,
                                SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, all[i].call, NULL, NULL);
    }
}
