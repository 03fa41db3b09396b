#include "lutra/write.h"

#include <stdlib.h>

#include "bind.h"

enum { MAX_DECIMALS = 18, MAX_DIGITS = 64, MAX_WIDTH = 1 << 28 };

static const char *const style_names[] = {"plain",    "decimal", "hex",   "binary",
                                          "duration", "size",    "brief", NULL};
static const char *const escape_names[] = {"none",      "json",   "json_object", "csv",
                                           "csv_exact", "html",   "terminal",    "csv_terminal",
                                           "hexdump",   "base64", NULL};

static Part check_part(lua_State *L, int index, size_t rows) {
    luaL_checktype(L, index, LUA_TTABLE);
    return (Part){.literal = symbol_text(symbol_intern(field_text(L, index, "literal"))),
                  .starts_item = field_boolean(L, index, "starts_item"),
                  .column = field_column(L, index, "column", rows),
                  .style = (Style)field_option(L, index, "style", style_names),
                  .scale = (int)field_integer(L, index, "scale", 0, MAX_DECIMALS),
                  .least = (int)field_integer(L, index, "least", 0, MAX_DIGITS),
                  .most = (int)field_integer(L, index, "most", 0, MAX_DIGITS),
                  .plus = field_boolean(L, index, "plus"),
                  .suffix = field_text(L, index, "suffix"),
                  .escape = (Escape)field_option(L, index, "escape", escape_names),
                  .null = field_text(L, index, "null"),
                  .width = (int)field_integer(L, index, "width", -MAX_WIDTH, MAX_WIDTH)};
}

/* From the part on top of the stack. That keeps the scratch alive. */
static void check_object(lua_State *L, Part *part) {
    if (lua_getfield(L, -1, "syntax") == LUA_TNIL) {
        lua_pop(L, 1);
        return;
    }
    Syntax syntax = check_syntax(L, lua_gettop(L));
    lua_getfield(L, -2, "renames");
    part->rename_count = lua_rawlen(L, -1);
    Syntax *kept = push_scratch(L, 1, sizeof *kept + part->rename_count * sizeof(Text));
    Text *renames = (Text *)(kept + 1);
    for (size_t i = 0; i < part->rename_count; i++) {
        lua_geti(L, -2, (lua_Integer)i + 1);
        renames[i] = symbol_text(symbol_intern(check_text(L, -1)));
        lua_pop(L, 1);
    }
    *kept = syntax;
    part->syntax = kept;
    part->renames = renames;
    lua_setfield(L, -4, "scratch");
    lua_pop(L, 2);
}

/* From the list on top of the stack, which the template's scratch replaces. */
static Template check_template(lua_State *L, size_t rows) {
    luaL_checktype(L, -1, LUA_TTABLE);
    size_t count = lua_rawlen(L, -1);
    Part *parts = push_scratch(L, count, sizeof(Part));
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, -2, (lua_Integer)i + 1);
        parts[i] = check_part(L, -1, rows);
        check_object(L, &parts[i]);
        lua_pop(L, 1);
    }
    lua_remove(L, -2);
    return (Template){parts, count};
}

static Layout check_layout(lua_State *L, int index) {
    luaL_checktype(L, index, LUA_TTABLE);
    size_t rows = (size_t)field_integer(L, index, "rows", 0, MAX_ROWS);
    size_t count = lua_rawlen(L, index);
    Template *templates = push_scratch(L, count, sizeof(Template));
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        templates[i] = check_template(L, rows);
    }
    Layout layout = {.templates = templates,
                     .template_count = count,
                     .choice = field_column(L, index, "choice", rows),
                     .rows = rows,
                     .between = field_text(L, index, "between"),
                     .trim = field_boolean(L, index, "trim")};
    layout_prepare(&layout);
    return layout;
}

static int push_outcome(lua_State *L, bool written, const Error *error) {
    lua_pushboolean(L, true);
    return written ? 1 : push_failure(L, error);
}

static int write_rows(lua_State *L) {
    Layout layout = check_layout(L, 2);
    Error error;
    return push_outcome(L, write_layout(check_file(L, 1), &layout, &error), &error);
}

static int splice(lua_State *L) {
    Column *spans = check_column(L, 5);
    column_compact(spans);
    size_t count;
    const Range *ranges = check_ranges(L, 4, check_source(L, 3), &count);
    Layout layout = check_layout(L, 2);
    luaL_argcheck(L, spans->count == layout.rows, 5, "columns differ in length");
    Error error;
    bool written =
        write_splice(check_file(L, 1), check_source(L, 3), ranges, count, spans, &layout, &error);
    return push_outcome(L, written, &error);
}

typedef struct {
    luaL_Stream stream;
    char *text;
    size_t length;
} MemoryFile;

static int close_memory_file(lua_State *L) {
    static char *text; /* kept until the next call, so that an error while pushing leaks nothing */
    MemoryFile *file = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    bool closed = fclose(file->stream.f) == 0;
    free(text);
    text = file->text;
    if (!closed) {
        return luaL_fileresult(L, 0, NULL);
    }
    lua_pushlstring(L, text, file->length);
    return 1;
}

/* An open file whose `close` gives all that was written to it. */
static int memory_file(lua_State *L) {
    MemoryFile *file = push_object(L, LUA_FILEHANDLE, sizeof *file);
    file->stream.f = open_memstream(&file->text, &file->length);
    if (!file->stream.f) {
        return luaL_fileresult(L, 0, NULL);
    }
    file->stream.closef = close_memory_file;
    return 1;
}

static int measure(lua_State *L) {
    Layout layout = check_layout(L, 1);
    luaL_argcheck(L, layout.template_count > 0, 1, "no template");
    lua_pushinteger(L, (lua_Integer)layout_width(&layout));
    return 1;
}

static int texts(lua_State *L) {
    collect_symbols(L);
    Column *column = push_column(L);
    Layout layout = check_layout(L, 1);
    luaL_argcheck(L, layout.template_count > 0, 1, "no template");
    *column = layout_texts(&layout);
    lua_settop(L, 2);
    return 1;
}

static int width(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)display_width(check_text(L, 1)));
    return 1;
}

/* One buffer serves every call, so an error while pushing leaks nothing. */
static int format_cell(lua_State *L) {
    static Buffer buffer;
    Part part = check_part(L, 1, 1);
    luaL_argcheck(L, part.column, 1, "no column");
    buffer.length = 0;
    write_cell(&buffer, &part, 0);
    push_text(L, buffer_text(&buffer));
    return 1;
}

static int gzip(lua_State *L) {
    static Buffer buffer; /* so an error while pushing leaks nothing */
    Error error;
    buffer.length = 0;
    if (!write_gzip(&buffer, check_text(L, 1), &error)) {
        return push_failure(L, &error);
    }
    push_text(L, buffer_text(&buffer));
    return 1;
}

void bind_write(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"write", write_rows},        {"texts", texts}, {"splice", splice},
        {"measure", measure},         {"width", width}, {"format_cell", format_cell},
        {"memory_file", memory_file}, {"gzip", gzip},   {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
