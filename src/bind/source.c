#include "bind.h"
#include "lutra/unpack.h"

#define SOURCE "lutra.Bytes"
#define CHAIN "lutra.Chain"

Source *check_source(lua_State *L, int index) {
    Source *source = *(Source **)luaL_checkudata(L, index, SOURCE);
    luaL_argcheck(L, source, index, "closed source");
    return source;
}

Range check_range(lua_State *L, int start, int end, const Source *source) {
    size_t last = check_size(L, end, source->size);
    return (Range){check_size(L, start, last), last};
}

Range *check_ranges(lua_State *L, int index, const Source *source, size_t *count) {
    luaL_checktype(L, index, LUA_TTABLE);
    *count = lua_rawlen(L, index);
    Range *ranges = push_scratch(L, *count, sizeof(Range));
    for (size_t i = 0; i < *count; i++) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        lua_getfield(L, -1, "start");
        lua_getfield(L, -2, "stop");
        ranges[i] = check_range(L, -2, -1, source);
        lua_pop(L, 3);
    }
    return ranges;
}

Source **push_source(lua_State *L) {
    return push_object(L, SOURCE, sizeof(Source *));
}

static int open_file(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    const char *name = luaL_checkstring(L, 2);
    bool unpack = lua_toboolean(L, 3);
    Source **source = push_source(L);
    Error error;
    *source = source_open(path, name, unpack, &error);
    return *source ? 1 : push_failure(L, &error);
}

static int from_text(lua_State *L) {
    Text text = check_text(L, 1);
    Origin origin = {.file = symbol_keep(check_text(L, 2)), .first_line = luaL_checkinteger(L, 3)};
    Source **source = push_source(L);
    Error error;
    *source = source_from_text(text, origin, &error);
    return *source ? 1 : push_failure(L, &error);
}

static const char *const codecs[] = {"gzip", "zstd", "zlib", "utf16", "xz", NULL};

static int decode(lua_State *L) {
    const Source *packed = check_source(L, 1);
    Range range = check_range(L, 2, 3, packed);
    Codec codec = (Codec)luaL_checkoption(L, 4, NULL, codecs);
    Source **source = push_source(L);
    Error error;
    *source = source_decode(packed, &range, codec, &error);
    lua_pushinteger(L, (lua_Integer)range.start);
    return *source ? 2 : push_failure(L, &error);
}

static PackedRange check_packed_range(lua_State *L, Range packed) {
    lua_Integer claimed = field_integer(L, -1, "claimed", -1, LUA_MAXINTEGER);
    return (PackedRange){packed, .is_plain = field_text(L, -1, "codec").length == 0,
                         .is_streamed = field_boolean(L, -1, "is_streamed"),
                         .codec = (Codec)field_option(L, -1, "codec", codecs),
                         .claimed = claimed < 0 ? UNKNOWN_SIZE : (size_t)claimed};
}

/* Each range becomes that of its unpacked bytes, and gets `is_damaged`. */
static int unpack(lua_State *L) {
    const Source *packed = check_source(L, 1);
    size_t count;
    const Range *ranges = check_ranges(L, 2, packed, &count);
    PackedRange *packed_ranges = push_scratch(L, count, sizeof *packed_ranges);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, 2, (lua_Integer)i + 1);
        packed_ranges[i] = check_packed_range(L, ranges[i]);
        lua_pop(L, 1);
    }
    Source **source = push_source(L);
    Error error;
    *source = source_unpack(packed, packed_ranges, count, &error);
    for (size_t i = 0; *source && i < count; i++) {
        lua_rawgeti(L, 2, (lua_Integer)i + 1);
        lua_pushinteger(L, (lua_Integer)packed_ranges[i].plain.start);
        lua_setfield(L, -2, "start");
        lua_pushinteger(L, (lua_Integer)packed_ranges[i].plain.end);
        lua_setfield(L, -2, "stop");
        lua_pushboolean(L, packed_ranges[i].is_damaged);
        lua_setfield(L, -2, "is_damaged");
        lua_pop(L, 1);
    }
    return *source ? 1 : push_failure(L, &error);
}

static int read_range(lua_State *L) {
    const Source *source = check_source(L, 1);
    push_text(L, source_text(source, check_range(L, 2, 3, source)));
    return 1;
}

static int find(lua_State *L) {
    const Source *source = check_source(L, 1);
    const char *found =
        text_find(source_text(source, check_range(L, 2, 3, source)), check_text(L, 4));
    if (!found) {
        return 0;
    }
    lua_pushinteger(L, found - source->data);
    return 1;
}

static int span(lua_State *L) {
    Source *source = check_source(L, 1);
    Range range = check_range(L, 2, 3, source);
    size_t length = range.end - range.start;
    int64_t cell = span_cell(range.start, length < MAX_TEXT_LENGTH ? length : MAX_TEXT_LENGTH);
    Column *column = push_column(L);
    *column = column_constant(TYPE_TEXT, cell, 1);
    column->source = source_retain(source);
    return 1;
}

static int set_aside(lua_State *L) {
    const Source *source = check_source(L, 1);
    source_set_aside(source, check_range(L, 2, 3, source));
    return 0;
}

static int size(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)check_source(L, 1)->size);
    return 1;
}

static int release(lua_State *L) {
    Source **source = luaL_checkudata(L, 1, SOURCE);
    source_release(*source);
    *source = NULL;
    return 0;
}

static int run_program(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    Symbol name = symbol_keep(check_text(L, 2));
    size_t count = lua_rawlen(L, 1);
    luaL_argcheck(L, count > 0, 1, "no program");
    const char **arguments = push_scratch(L, count + 1, sizeof(char *));
    for (size_t i = 0; i < count; i++) {
        luaL_argcheck(L, lua_rawgeti(L, 1, (lua_Integer)i + 1) == LUA_TSTRING, 1,
                      "strings expected");
        arguments[i] = lua_tostring(L, -1);
        lua_pop(L, 1);
    }
    Source **out = push_source(L);
    Source **err = push_source(L);
    int status;
    Error error;
    if (!source_of_program((char *const *)arguments, name, out, err, &status, &error)) {
        return push_failure(L, &error);
    }
    lua_pushinteger(L, status);
    return 3;
}

static int new_chain(lua_State *L) {
    push_object(L, CHAIN, sizeof(Chain));
    return 1;
}

/* Returns the size so far. */
static int add_part(lua_State *L) {
    Chain *chain = luaL_checkudata(L, 1, CHAIN);
    Source *source = check_source(L, 2);
    Error error;
    if (!chain_add(chain, source, check_range(L, 3, 4, source), &error)) {
        return push_failure(L, &error);
    }
    lua_pushinteger(L, (lua_Integer)chain->size);
    return 1;
}

static int finish_chain(lua_State *L) {
    Chain *chain = luaL_checkudata(L, 1, CHAIN);
    luaL_argcheck(L, chain->links.count > 0, 1, "no parts");
    Source **source = push_source(L);
    *source = chain_source(chain);
    return 1;
}

static int release_chain(lua_State *L) {
    chain_free(luaL_checkudata(L, 1, CHAIN));
    return 0;
}

void bind_source(lua_State *L) {
    static const luaL_Reg chain_methods[] = {{"add", add_part},
                                             {"finish", finish_chain},
                                             {"__close", release_chain},
                                             {"__gc", release_chain},
                                             {NULL, NULL}};
    define_class(L, CHAIN, chain_methods);
    static const luaL_Reg methods[] = {{"decode", decode},   {"unpack", unpack},
                                       {"read", read_range}, {"find", find},
                                       {"span", span},       {"set_aside", set_aside},
                                       {"__len", size},      {"__gc", release},
                                       {"__close", release}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"open", open_file},
                                         {"from_text", from_text},
                                         {"chain", new_chain},
                                         {"run", run_program},
                                         {NULL, NULL}};
    define_class(L, SOURCE, methods);
    luaL_setfuncs(L, functions, 0);
}
