#include "bind.h"

Syntax check_syntax(lua_State *L, int index) {
    luaL_checktype(L, index, LUA_TTABLE);
    Syntax syntax = {.separator = padded(field_text(L, index, "separator")),
                     .sign = padded(field_text(L, index, "sign")),
                     .quote = field_text(L, index, "quote").data[0],
                     .brackets = field_boolean(L, index, "brackets"),
                     .octal = field_boolean(L, index, "octal"),
                     .last = padded(field_text(L, index, "last"))};
    luaL_argcheck(L, syntax.separator.length > 0 && syntax.sign.length > 0, index, "bad syntax");
    syntax_prepare(&syntax);
    return syntax;
}

/* A list of { key, column }. */
static Wanted *check_wanted(lua_State *L, int index, size_t columns, size_t *count) {
    *count = lua_rawlen(L, index);
    luaL_argcheck(L, *count <= MAX_WANTED, index, "too many keys");
    Wanted *wanted = push_scratch(L, *count, sizeof *wanted);
    for (size_t i = 0; i < *count; i++) {
        lua_geti(L, index, (lua_Integer)i + 1);
        wanted[i] = (Wanted){padded(field_text(L, -1, "key")),
                             (size_t)field_integer(L, -1, "column", 1, (lua_Integer)columns) - 1};
        luaL_argcheck(L, wanted[i].key.length > 0, index, "empty key");
        lua_pop(L, 1);
    }
    return wanted;
}

/* Text needs a source to point into; with none, it becomes symbols. */
static Column column_type_of(lua_State *L, const Column *texts) {
    Type type = (Type)field_option(L, -1, "type", type_names);
    type = type == TYPE_TEXT && !texts->source ? TYPE_SYMBOL : type;
    bool narrow = type == TYPE_SYMBOL || field_boolean(L, -1, "narrow");
    return (Column){.type = type, .width = narrow ? WIDTH_NARROW : WIDTH_WIDE};
}

static int read_fields(lua_State *L) {
    Syntax syntax = check_syntax(L, 1);
    const Column *texts = check_column(L, 4);
    luaL_argcheck(L, is_textual(texts->type) || texts->type == TYPE_NULL, 4, "text expected");
    size_t count = lua_rawlen(L, 2);
    size_t wanted_count;
    const Wanted *wanted = check_wanted(L, 3, count, &wanted_count);
    Column *columns = push_column_list(L, count);
    Column *masked = NULL;
    for (size_t i = 0; i < count; i++) {
        lua_geti(L, 2, (lua_Integer)i + 1);
        columns[i] = column_type_of(L, texts);
        masked =
            columns[i].type == TYPE_SYMBOL && field_boolean(L, -1, "masked") ? &columns[i] : masked;
        lua_pop(L, 1);
    }
    for (Column *column = columns; column < columns + count; column++) {
        *column = column_new(column->type, column->width, texts->count, true);
        column->source = column->type == TYPE_TEXT ? source_retain(texts->source) : NULL;
    }
    fields_read(&syntax, wanted, wanted_count, texts, columns, count, masked);
    hand_over_columns(L, columns, count);
    return 1;
}

/* A list of each key and then its value, as they are written. */
static int split_pairs(lua_State *L) {
    Syntax syntax = check_syntax(L, 1);
    Text text = check_text(L, 2);
    text.data = memcpy(push_scratch(L, text.length + TEXT_PADDING, 1), text.data, text.length);
    lua_newtable(L);
    lua_Integer count = 0;
    Pair pair;
    for (Text rest = pairs_in(&syntax, text); next_pair(&syntax, &rest, &pair);) {
        push_text(L, pair.key);
        lua_rawseti(L, -2, ++count);
        push_text(L, pair.value);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

void bind_fields(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"read_fields", read_fields}, {"split_pairs", split_pairs}, {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
