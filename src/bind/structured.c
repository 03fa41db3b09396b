/* JSON and CSV. */
#include "lutra/structured.h"

#include "bind.h"

static const char *const flaws[] = {"syntax", "cut", "depth", "length", "value", "cells"};

void check_schema_columns(lua_State *L, int index, Schema *schema) {
    static const char *const kinds[] = {"name",  "text", "written", "id",      "int", "uint",
                                        "float", "bool", "decimal", "iso8601", NULL};
    lua_getfield(L, index, "columns");
    schema->column_count = lua_rawlen(L, -1);
    luaL_argcheck(L, schema->column_count <= MAX_SCHEMA_ENTRIES, index, "too many columns");
    for (size_t i = 0; i < schema->column_count; i++) {
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        schema->columns[i] = (ColumnSpec){(ValueKind)field_option(L, -1, "kind", kinds),
                                          (int)field_integer(L, -1, "scale", 0, 9)};
        schema->required |= (uint64_t)field_boolean(L, -1, "required") << i;
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

static void check_picked_keys(lua_State *L, int index, Schema *schema) {
    lua_getfield(L, index, "keys");
    schema->key_count = lua_rawlen(L, -1);
    luaL_argcheck(L, schema->key_count <= MAX_SCHEMA_ENTRIES, index, "too many keys");
    for (size_t i = 0; i < schema->key_count; i++) {
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        schema->keys[i] = (SchemaKey){
            padded(field_text(L, -1, "path")), (size_t)field_integer(L, -1, "cell", 0, INT32_MAX),
            (size_t)field_integer(L, -1, "column", 1, (lua_Integer)schema->column_count) - 1};
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

static void check_null_words(lua_State *L, int index, Schema *schema) {
    bool has_words = lua_getfield(L, index, "null_words") == LUA_TTABLE;
    schema->null_word_count = has_words ? lua_rawlen(L, -1) : 0;
    luaL_argcheck(L, schema->null_word_count <= MAX_NULL_WORDS, index, "too many words for null");
    for (size_t i = 0; i < schema->null_word_count; i++) {
        luaL_argcheck(L, lua_rawgeti(L, -1, (lua_Integer)i + 1) == LUA_TSTRING, index, "no word");
        schema->null_words[i] = check_text(L, -1);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

static const Schema *check_schema(lua_State *L, int index) {
    static const char *const encodings[] = {"lines", "array", "csv", NULL};
    luaL_checktype(L, index, LUA_TTABLE);
    collect_symbols(L);
    Schema *schema = push_scratch(L, 1, sizeof *schema);
    schema->encoding = (Encoding)field_option(L, index, "encoding", encodings);
    schema->separator = field_text(L, index, "separator").data[0];
    schema->cell_count = (size_t)field_integer(L, index, "cell_count", 0, INT32_MAX);
    schema->header = field_text(L, index, "header");
    check_schema_columns(L, index, schema);
    check_picked_keys(L, index, schema);
    check_null_words(L, index, schema);
    return schema;
}

static void set_size(lua_State *L, const char *key, size_t value) {
    lua_pushinteger(L, (lua_Integer)value);
    lua_setfield(L, -2, key);
}

static void set_damage(lua_State *L, const char *key, Damage damage) {
    lua_newtable(L);
    set_size(L, "start", damage.bytes.start);
    set_size(L, "stop", damage.bytes.end);
    set_size(L, "flawed", damage.flawed);
    set_size(L, "column", damage.column + 1);
    lua_pushstring(L, flaws[damage.flaw]);
    lua_setfield(L, -2, "flaw");
    lua_setfield(L, -2, key);
}

static void push_tally(lua_State *L, const ElementTally *tally) {
    lua_newtable(L);
    set_size(L, "used", tally->used);
    set_size(L, "ignored", tally->ignored);
    set_size(L, "rejected", tally->rejected);
    if (tally->is_closed) {
        set_size(L, "closed", tally->end);
    }
    if (tally->rejected > 0) {
        set_damage(L, "first", tally->first);
        set_damage(L, "last", tally->last);
    }
}

static int scan_structured(lua_State *L) {
    const Schema *schema = check_schema(L, 1);
    Source *source = check_source(L, 2);
    Range range = check_range(L, 3, 4, source);
    Column *columns = push_column_list(L, schema->column_count + 1);
    ElementTally tally;
    Error error;
    if (!structured_scan(schema, source, range, columns, &tally, &error)) {
        return push_failure(L, &error);
    }
    hand_over_columns(L, columns, schema->column_count + 1);
    push_tally(L, &tally);
    return 2;
}

static int read_structured(lua_State *L) {
    const Schema *schema = check_schema(L, 1);
    const Column *texts = check_column(L, 2);
    luaL_argcheck(L, is_textual(texts->type) || texts->type == TYPE_NULL, 2, "text expected");
    Column *columns = push_column_list(L, schema->column_count);
    structured_apply(schema, texts, columns);
    hand_over_columns(L, columns, schema->column_count);
    return 1;
}

/* One buffer serves every call, so an error while pushing leaks nothing. */
static void push_unescaped(lua_State *L, Text text, void (*unescape)(Text, Buffer *)) {
    static Buffer plain;
    plain.length = 0;
    unescape(text, &plain);
    push_text(L, buffer_text(&plain));
    buffer_free(&plain);
}

static void push_offset(lua_State *L, const Source *source, const char *at) {
    if (at) {
        lua_pushinteger(L, at - source->data);
    } else {
        lua_pushnil(L);
    }
}

/* The arguments are a source, and a range of it. Gives the range's start. */
static const char *check_cursor(lua_State *L, const Source **source, Cursor *cursor) {
    *source = check_source(L, 1);
    Text text = source_text(*source, check_range(L, 2, 3, *source));
    *cursor = (Cursor){.end = text.data + text.length};
    return text.data;
}

static int skip_json_space(lua_State *L) {
    const Source *source;
    Cursor cursor;
    const char *at = check_cursor(L, &source, &cursor);
    push_offset(L, source, json_skip_space(at, cursor.end));
    return 1;
}

/* The key of the member that starts there, and where its value starts; or nothing. */
static int read_json_key(lua_State *L) {
    const Source *source;
    Cursor cursor;
    Value key;
    const char *at = check_cursor(L, &source, &cursor);
    at = json_read_key(&cursor, at, &key);
    if (!at) {
        return 0;
    }
    push_unescaped(L, key.text, json_unescape);
    push_offset(L, source, at);
    return 2;
}

/* Where the value that starts there ends; or nil, and the flaw. */
static int skip_json_value(lua_State *L) {
    const Source *source;
    Cursor cursor;
    Value value;
    const char *at = check_cursor(L, &source, &cursor);
    push_offset(L, source, json_read_value(&cursor, at, 1, &value));
    lua_pushstring(L, flaws[cursor.flaw]);
    return 2;
}

static int unescape_json(lua_State *L) {
    const Source *source;
    Cursor cursor;
    const char *at = check_cursor(L, &source, &cursor);
    push_unescaped(L, text_between(at, cursor.end), json_unescape);
    return 1;
}

/* The cells of the record that starts there, and where its line ending is; or nothing. */
static int split_csv(lua_State *L) {
    const Source *source;
    Cursor cursor;
    const char *at = check_cursor(L, &source, &cursor);
    char separator = luaL_checkstring(L, 4)[0];
    lua_newtable(L);
    for (lua_Integer count = 1;; count++, at++) {
        Value cell;
        at = csv_read_cell(&cursor, at, separator, &cell);
        if (!at) {
            return 0;
        }
        if (cell.has_escapes) {
            push_unescaped(L, cell.text, csv_unescape);
        } else {
            push_text(L, cell.text);
        }
        lua_rawseti(L, -2, count);
        if (at == cursor.end || *at != separator) {
            push_offset(L, source, at);
            return 2;
        }
    }
}

void bind_structured(lua_State *L) {
    static const luaL_Reg functions[] = {{"scan_structured", scan_structured},
                                         {"read_structured", read_structured},
                                         {"skip_json_space", skip_json_space},
                                         {"read_json_key", read_json_key},
                                         {"skip_json_value", skip_json_value},
                                         {"unescape_json", unescape_json},
                                         {"split_csv", split_csv},
                                         {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
