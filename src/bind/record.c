#include "lutra/record.h"

#include "bind.h"

static RecordField check_field(lua_State *L, int index) {
    luaL_checktype(L, index, LUA_TTABLE);
    RecordField field = {.at = (size_t)field_integer(L, index, "at", 0, MAX_TEXT_LENGTH),
                         .is_string = field_boolean(L, index, "is_string"),
                         .is_signed = field_boolean(L, index, "is_signed"),
                         .big_endian = field_boolean(L, index, "big_endian")};
    field.size = (size_t)field_integer(L, index, "size", !field.is_string,
                                       field.is_string ? MAX_TEXT_LENGTH : 8);
    if (!field.is_string) {
        field.shift =
            (unsigned)field_integer(L, index, "shift", 0, 8 * (lua_Integer)field.size - 1);
        field.bits =
            (unsigned)field_integer(L, index, "bits", 1, 8 * (lua_Integer)field.size - field.shift);
    }
    return field;
}

static Framing check_framing(lua_State *L, int index) {
    Text magic = field_text(L, index, "magic");
    Text mask = field_text(L, index, "mask");
    luaL_argcheck(L, magic.length <= MAX_MAGIC && mask.length == magic.length, index, "bad magic");
    Framing framing = {.size = (size_t)field_integer(L, index, "size", 0, MAX_TEXT_LENGTH),
                       .magic_at = (size_t)field_integer(L, index, "magic_at", 0, MAX_TEXT_LENGTH),
                       .magic_size = magic.length};
    memcpy(framing.magic, magic.data, magic.length);
    memcpy(framing.mask, mask.data, mask.length);
    if (framing.size == 0) {
        lua_getfield(L, index, "length");
        framing.length = check_field(L, -1);
        lua_pop(L, 1);
    }
    size_t ends[] = {1, framing.magic_at + magic.length, framing.length.at + framing.length.size};
    for (size_t i = 0; i < sizeof ends / sizeof *ends; i++) {
        framing.least = ends[i] > framing.least ? ends[i] : framing.least;
    }
    return framing;
}

/* Pushes the spans, and the sizes, which may be more than a span can hold. */
static void push_gaps(lua_State *L, Source *source, const RangeList *gaps) {
    const Range *ranges = gaps->items;
    size_t count = gaps->count;
    Column *spans = push_column(L);
    *spans = column_new(TYPE_TEXT, WIDTH_WIDE, count, false);
    spans->source = source_retain(source);
    Column *sizes = push_column(L);
    *sizes = column_new(TYPE_INT, WIDTH_WIDE, count, false);
    for (size_t i = 0; i < count; i++) {
        size_t size = ranges[i].end - ranges[i].start;
        column_set(spans, i,
                   span_cell(ranges[i].start, size < MAX_TEXT_LENGTH ? size : MAX_TEXT_LENGTH),
                   true);
        column_set(sizes, i, (int64_t)size, true);
    }
}

/* One list serves every call, so an error while pushing leaks nothing. */
static int frame(lua_State *L) {
    static RangeList gaps;
    luaL_checktype(L, 1, LUA_TTABLE);
    Framing framing = check_framing(L, 1);
    Source *source = check_source(L, 2);
    size_t count;
    const Range *ranges = check_ranges(L, 3, source, &count);
    Error error;
    gaps.count = 0;
    if (!records_frame(&framing, source, ranges, count, push_column(L), &gaps, &error)) {
        return push_failure(L, &error);
    }
    push_gaps(L, source, &gaps);
    return 3;
}

static int read_records(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    const Column *spans = check_column(L, 2);
    luaL_argcheck(L, spans->type == TYPE_TEXT, 2, "text expected");
    size_t count = lua_rawlen(L, 1);
    RecordField *fields = push_scratch(L, count, sizeof *fields);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        fields[i] = check_field(L, -1);
        lua_pop(L, 1);
    }
    Column *columns = push_column_list(L, count);
    records_read(fields, count, spans, columns);
    hand_over_columns(L, columns, count);
    return 1;
}

void bind_record(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"frame", frame}, {"read_records", read_records}, {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
