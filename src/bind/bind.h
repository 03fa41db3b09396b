/* The private module `lutra.core`. Its Lua side is documented in lua/meta/core.lua.
 *
 * A Lua error skips C clean-up, so each binding checks its arguments and makes the userdata that
 * will own a result before it calls the core. A failing world returns nil and a message. */
#ifndef LUTRA_BIND_H
#define LUTRA_BIND_H

#include <lauxlib.h>
#include <lua.h>
#include <stdio.h>

#include "lutra/fields.h"
#include "lutra/record.h"
#include "lutra/structured.h"

/* Each adds its functions to the table on top of the stack. */
void bind_source(lua_State *L);
void bind_archive(lua_State *L);
void bind_column(lua_State *L);
void bind_builder(lua_State *L);
void bind_ops(lua_State *L);
void bind_rule(lua_State *L);
void bind_record(lua_State *L);
void bind_items(lua_State *L);
void bind_fields(lua_State *L);
void bind_structured(lua_State *L);
void bind_bit_decoder(lua_State *L);
void bind_write(lua_State *L);
void bind_time(lua_State *L);
void bind_helpers(lua_State *L);
void bind_mpi_matching(lua_State *L);
void bind_sql(lua_State *L);
void bind_parquet(lua_State *L);
void bind_pack(lua_State *L);
void bind_encoder(lua_State *L);

/* The key in the registry of what an interrupt raises. */
#define INTERRUPT_KEY "lutra.interrupted"
/* Whether an interrupt has been raised since this was last cleared. */
extern bool interrupt_was_raised;
/* Raises if Ctrl-C has cancelled work, whose results must then not reach Lua. */
void check_interrupt(lua_State *L);

/* Frees the text that no column or builder holds, if there may be much of it. For the start of a
 * binding, before it has any symbol in hand. */
void collect_symbols(lua_State *L);
void builders_mark_symbols(void);
/* Between these no symbol is freed. They go around core code that calls Lua under protection. */
void pin_symbols(void);
void unpin_symbols(void);

/* `methods` includes the metamethods. */
void define_class(lua_State *L, const char *name, const luaL_Reg *methods);
/* Pushes a zeroed userdata of the class. */
void *push_object(lua_State *L, const char *class, size_t size);
/* Pushes zeroed memory that lives while it is on the stack. */
void *push_scratch(lua_State *L, size_t count, size_t size);
int push_failure(lua_State *L, const Error *error);
void push_text(lua_State *L, Text text);
Text check_text(lua_State *L, int index);
/* A padded copy, which lasts until symbols are next collected. */
static inline Text padded(Text text) {
    return symbol_text(symbol_intern(text));
}
size_t check_size(lua_State *L, int index, size_t most);

size_t count_entries(lua_State *L, int index);

/* Fields of the table at `index`. Text is borrowed from the table, and is empty when absent. */
Text field_text(lua_State *L, int index, const char *key);
lua_Integer field_integer(lua_State *L, int index, const char *key, lua_Integer least,
                          lua_Integer most);
bool field_boolean(lua_State *L, int index, const char *key);
/* The first option when absent. */
int field_option(lua_State *L, int index, const char *key, const char *const *options);

extern const char *const type_names[];
Column *push_column(lua_State *L);
/* Pushes scratch for columns that the core is to make, and a list of their owners. */
Column *push_column_list(lua_State *L, size_t count);
/* Gives them to the owners in the list on top of the stack. */
void hand_over_columns(lua_State *L, const Column *columns, size_t count);
Column *check_column(lua_State *L, int index);
/* NULL when absent. */
Column *field_column(lua_State *L, int index, const char *key, size_t rows);
/* Pushes empty columns, which are released when the binding returns or raises. A Lua column may be
 * compacted or finalised whenever Lua runs, so a plain copy of one must never be kept. */
Column *push_held_columns(lua_State *L, size_t count);
/* A list's columns, held in that way. `rows` is checked unless it is ANY_ROWS. */
Column *check_columns(lua_State *L, int index, size_t rows, size_t *count);
#define ANY_ROWS SIZE_MAX
/* The same for the keys of an operation. */
const Column *check_keys(lua_State *L, int index, size_t rows, size_t *count);
/* The Lua value at `index` as a cell of its natural type; TYPE_NULL for nil or a NaN. */
Type check_cell(lua_State *L, int index, int64_t *cell);

/* From the field `columns` of the table at `index`. */
void check_schema_columns(lua_State *L, int index, Schema *schema);
Syntax check_syntax(lua_State *L, int index);
RecordField check_record_field(lua_State *L, int index);
/* Pushes their spans, and their sizes, which may be more than a span can hold. */
void push_gaps(lua_State *L, Source *source, const RangeList *gaps);
FILE *check_file(lua_State *L, int index);
/* Pushes an owner for one reference. */
Source **push_source(lua_State *L);
Source *check_source(lua_State *L, int index);
/* From the offsets at two indexes. */
Range check_range(lua_State *L, int start, int end, const Source *source);
/* A list of { start, stop } pairs, ascending, in pushed scratch. */
Range *check_ranges(lua_State *L, int index, const Source *source, size_t *count);

#endif
