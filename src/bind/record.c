#include "lutra/record.h"

#include "bind.h"

static const char *const kind_names[] = {"integer", "string",      "float",
                                         "varint",  "varint_size", NULL};

RecordField check_record_field(lua_State *L, int index) {
    luaL_checktype(L, index, LUA_TTABLE);
    RecordField field = {.at = (size_t)field_integer(L, index, "at", 0, MAX_TEXT_LENGTH),
                         .kind = (RecordFieldKind)field_option(L, index, "kind", kind_names),
                         .is_signed = field_boolean(L, index, "is_signed"),
                         .big_endian = field_boolean(L, index, "big_endian")};
    bool is_string = field.kind == RECORD_STRING;
    field.size =
        (size_t)field_integer(L, index, "size", !is_string, is_string ? MAX_TEXT_LENGTH : 8);
    if (!is_string) {
        field.shift =
            (unsigned)field_integer(L, index, "shift", 0, 8 * (lua_Integer)field.size - 1);
        field.bits =
            (unsigned)field_integer(L, index, "bits", 1, 8 * (lua_Integer)field.size - field.shift);
    }
    return field;
}

/* Pushes the memory that holds them. `sizes` lists each key, and then its size. */
static void check_sizes(lua_State *L, int index, Framing *framing) {
    lua_getfield(L, index, "sizes");
    framing->size_count = lua_rawlen(L, -1) / 2;
    KeyedSize *sizes = push_scratch(L, framing->size_count, sizeof *sizes);
    for (size_t i = 0; i < framing->size_count; i++) {
        lua_rawgeti(L, -2, 2 * (lua_Integer)i + 1);
        lua_rawgeti(L, -3, 2 * (lua_Integer)i + 2);
        sizes[i] = (KeyedSize){luaL_checkinteger(L, -2), check_size(L, -1, MAX_TEXT_LENGTH)};
        lua_pop(L, 2);
    }
    framing->sizes = sizes;
}

static RecordField check_integer_field(lua_State *L, const char *key) {
    lua_getfield(L, -1, key);
    RecordField field = check_record_field(L, -1);
    luaL_argcheck(L, field.kind == RECORD_INTEGER, 1, "bad field");
    lua_pop(L, 1);
    return field;
}

/* Pushes the memory that holds them. */
static void check_attachments(lua_State *L, int index, Framing *framing) {
    lua_getfield(L, index, "attachments");
    framing->attachment_count = lua_rawlen(L, -1);
    Attachment *list = push_scratch(L, framing->attachment_count, sizeof *list);
    for (size_t i = 0; i < framing->attachment_count; i++) {
        lua_rawgeti(L, -2, (lua_Integer)i + 1);
        luaL_checktype(L, -1, LUA_TTABLE);
        list[i].key = field_integer(L, -1, "key", LUA_MININTEGER, LUA_MAXINTEGER);
        list[i].factor = (size_t)field_integer(L, -1, "factor", 1, MAX_TEXT_LENGTH);
        list[i].type = check_integer_field(L, "type");
        list[i].length = check_integer_field(L, "length");
        lua_pop(L, 1);
    }
    framing->attachments = list;
}

static void check_length(lua_State *L, int index, Framing *framing) {
    const lua_Integer most = MAX_TEXT_LENGTH;
    lua_getfield(L, index, "length");
    framing->length = check_record_field(L, -1);
    lua_pop(L, 1);
    RecordFieldKind kind = framing->length.kind;
    luaL_argcheck(L, kind == RECORD_INTEGER || kind == RECORD_VARINT, index, "bad length");
    framing->varints_before =
        (unsigned)field_integer(L, index, "varints_before", 0, MAX_VARINTS_BEFORE);
    framing->counted_varints = (unsigned)field_integer(L, index, "counted_varints", 0, UINT16_MAX);
    framing->factor = field_integer(L, index, "factor", 0, most);
    framing->bias = field_integer(L, index, "bias", -most, most);
    check_sizes(L, index, framing);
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
        check_length(L, index, &framing);
    }
    check_attachments(L, index, &framing);
    size_t ends[] = {1, framing.magic_at + magic.length, framing.length.at + framing.length.size};
    for (size_t i = 0; i < sizeof ends / sizeof *ends; i++) {
        framing.least = ends[i] > framing.least ? ends[i] : framing.least;
    }
    return framing;
}

void push_gaps(lua_State *L, Source *source, const RangeList *gaps) {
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
    Source *source = check_source(L, 2);
    size_t count;
    const Range *ranges = check_ranges(L, 3, source, &count);
    Framing framing = check_framing(L, 1);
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
        fields[i] = check_record_field(L, -1);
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
