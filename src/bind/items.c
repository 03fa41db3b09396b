/* Records in pages, protobuf's messages, and what lies in JSON's brackets. */
#include "bind.h"
#include "lutra/paged.h"
#include "lutra/protobuf.h"
#include "lutra/record.h"
#include "lutra/split.h"
#include "lutra/structured.h"

enum { HEAD_BYTES = 16, ITEM_COLUMNS = 4 };

static const Column *check_bytes(lua_State *L, int index) {
    const Column *column = check_column(L, index);
    luaL_argcheck(L, column->type == TYPE_TEXT || column->type == TYPE_NULL, index,
                  "text expected");
    return column;
}

/* The list starts with the columns of Items. */
static int push_items(lua_State *L, bool found, const Items *items, Column *columns, size_t count,
                      const Error *error) {
    columns[0] = items->parents;
    columns[1] = items->spans;
    columns[2] = items->counts;
    columns[3] = items->damaged;
    hand_over_columns(L, columns, count);
    return found ? 1 : push_failure(L, error);
}

/* From the table on top of the stack. Entries that are absent are 0. */
static void check_words(lua_State *L, const char *key, uint64_t *words) {
    lua_getfield(L, -1, key);
    luaL_checktype(L, -1, LUA_TTABLE);
    for (int i = 0; i < MAX_HEAD_FIELDS; i++) {
        lua_rawgeti(L, -1, i + 1);
        words[i] = (uint64_t)luaL_optinteger(L, -1, 0);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

static uint64_t field_word(lua_State *L, const char *key) {
    return (uint64_t)field_integer(L, -1, key, LUA_MININTEGER, LUA_MAXINTEGER);
}

static RecordKind check_kind(lua_State *L) {
    static const char *const steps[] = {"add", "set", "after_page", NULL};
    luaL_checktype(L, -1, LUA_TTABLE);
    RecordKind kind = {.ends_page = field_boolean(L, -1, "ends_page"),
                       .size.constant = field_word(L, "size"),
                       .has_payload = field_boolean(L, -1, "has_payload"),
                       .payload_at = (size_t)field_integer(L, -1, "payload", 0, MAX_TEXT_LENGTH),
                       .step = (ClockStep)field_option(L, -1, "step", steps),
                       .time.constant = field_word(L, "time"),
                       .time_mask = field_word(L, "time_mask")};
    check_words(L, "least", kind.least);
    check_words(L, "range", kind.range);
    check_words(L, "size_factors", kind.size.factors);
    check_words(L, "time_factors", kind.time.factors);
    return kind;
}

static void check_head(lua_State *L, int index, Paging *paging) {
    lua_getfield(L, index, "head");
    paging->head_count = lua_rawlen(L, -1);
    luaL_argcheck(L, paging->head_count - 1 < MAX_HEAD_FIELDS, index, "bad head");
    for (size_t i = 0; i < paging->head_count; i++) {
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        RecordField field = paging->head[i] = check_record_field(L, -1);
        luaL_argcheck(L, field.kind == RECORD_INTEGER && field.at + field.size <= HEAD_BYTES, index,
                      "bad field");
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

static const Paging *check_paging(lua_State *L, int index) {
    luaL_checktype(L, index, LUA_TTABLE);
    Paging *paging = push_scratch(L, 1, sizeof *paging);
    paging->least = (size_t)field_integer(L, index, "least", 1, HEAD_BYTES);
    paging->align = (size_t)field_integer(L, index, "align", 1, MAX_TEXT_LENGTH);
    check_head(L, index, paging);
    paging->kind_count = lua_rawlen(L, index);
    luaL_argcheck(L, paging->kind_count <= MAX_RECORD_KINDS, index, "too many kinds");
    for (size_t i = 0; i < paging->kind_count; i++) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        paging->kinds[i] = check_kind(L);
        lua_pop(L, 1);
    }
    return paging;
}

static int read_pages(lua_State *L) {
    const Paging *paging = check_paging(L, 1);
    const Column *pages = check_bytes(L, 2);
    const Column *starts = check_column(L, 3);
    luaL_argcheck(L, starts->count == pages->count, 3, "columns differ in length");
    Column *columns = push_column_list(L, ITEM_COLUMNS + 1);
    Items items = {0};
    Error error;
    bool found = pages_read(paging, pages, starts, &items, &columns[ITEM_COLUMNS], &error);
    return push_items(L, found, &items, columns, ITEM_COLUMNS + 1, &error);
}

/* From the field on top of the stack. The scratch that holds them is left below that. */
static void check_among(lua_State *L, WireField *field) {
    lua_getfield(L, -1, "among");
    field->among_count = lua_isnil(L, -1) ? 0 : (size_t)luaL_len(L, -1);
    uint32_t *among = push_scratch(L, field->among_count, sizeof *among);
    for (size_t i = 0; i < field->among_count; i++) {
        lua_geti(L, -2, (lua_Integer)i + 1);
        among[i] = (uint32_t)check_size(L, -1, MAX_FIELD_NUMBER);
        lua_pop(L, 1);
    }
    field->among = among;
    lua_insert(L, -3);
    lua_pop(L, 1);
}

static const WireField *check_wire_fields(lua_State *L, int index, size_t *count) {
    static const char *const kinds[] = {"int",   "uint",  "zigzag", "delta",       "float",
                                        "bytes", "count", "which",  "which_bytes", NULL};
    luaL_checktype(L, index, LUA_TTABLE);
    *count = lua_rawlen(L, index);
    luaL_argcheck(L, *count <= MAX_WIRE_FIELDS, index, "too many fields");
    WireField *fields = push_scratch(L, *count, sizeof *fields);
    for (size_t i = 0; i < *count; i++) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        luaL_checktype(L, -1, LUA_TTABLE);
        fields[i].kind = (WireKind)field_option(L, -1, "kind", kinds);
        fields[i].number = (uint32_t)field_integer(L, -1, "number", 0, MAX_FIELD_NUMBER);
        fields[i].from = (uint32_t)field_integer(L, -1, "from", 0, MAX_FIELD_NUMBER);
        check_among(L, &fields[i]);
        lua_pop(L, 1);
    }
    return fields;
}

/* Each message but the first says `within` which of all the fields it lies, from 1. The result ends
 * with whether each row is damaged. */
static int read_messages(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    const Column *bytes = check_bytes(L, 2);
    size_t count = lua_rawlen(L, 1);
    WireMessage *messages = push_scratch(L, count, sizeof *messages);
    size_t fields = 0;
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        int index = lua_gettop(L);
        messages[i].fields = check_wire_fields(L, index, &messages[i].count);
        if (i > 0) {
            messages[i].within =
                (size_t)field_integer(L, index, "within", 1, (lua_Integer)fields) - 1;
        }
        fields += messages[i].count;
    }
    Column *columns = push_column_list(L, fields + 1);
    protobuf_read(messages, count, bytes, columns, &columns[fields]);
    hand_over_columns(L, columns, fields + 1);
    return 1;
}

static int read_repeats(lua_State *L) {
    size_t count;
    const WireField *fields = check_wire_fields(L, 1, &count);
    luaL_argcheck(L, count > 0, 1, "no field");
    const Column *messages = check_bytes(L, 2);
    Column *columns = push_column_list(L, ITEM_COLUMNS + count);
    Items items = {0};
    Error error;
    bool found = protobuf_repeat(fields, count, messages, &items, &columns[ITEM_COLUMNS], &error);
    return push_items(L, found, &items, columns, ITEM_COLUMNS + count, &error);
}

static int explode_records(lua_State *L) {
    size_t size = check_size(L, 1, MAX_TEXT_LENGTH);
    luaL_argcheck(L, size > 0, 1, "out of range");
    const Column *arrays = check_bytes(L, 2);
    Column *columns = push_column_list(L, ITEM_COLUMNS);
    Items items = {0};
    Error error;
    bool found = records_explode(size, arrays, &items, &error);
    return push_items(L, found, &items, columns, ITEM_COLUMNS, &error);
}

/* The list ends with the keys. */
static int explode_json(lua_State *L) {
    const Column *texts = check_bytes(L, 1);
    Column *columns = push_column_list(L, ITEM_COLUMNS + 1);
    Items items = {0};
    Error error;
    bool found = json_explode(texts, &items, &columns[ITEM_COLUMNS], &error);
    return push_items(L, found, &items, columns, ITEM_COLUMNS + 1, &error);
}

static int explode_texts(lua_State *L) {
    const Column *texts = check_bytes(L, 1);
    Splitting splitting = {check_text(L, 2), check_text(L, 3), lua_toboolean(L, 4)};
    luaL_argcheck(L, splitting.separator.length > 0, 2, "no separator");
    Column *columns = push_column_list(L, ITEM_COLUMNS);
    Items items = {0};
    Error error;
    bool found = split_texts(&splitting, texts, &items, &error);
    return push_items(L, found, &items, columns, ITEM_COLUMNS, &error);
}

/* One list serves every call, so an error while pushing leaks nothing. */
static int frame_messages(lua_State *L) {
    static RangeList gaps;
    uint32_t number = (uint32_t)check_size(L, 1, MAX_FIELD_NUMBER);
    Text resume = check_text(L, 2);
    Source *source = check_source(L, 3);
    size_t count;
    const Range *ranges = check_ranges(L, 4, source, &count);
    Error error;
    gaps.count = 0;
    if (!protobuf_frame(number, resume, source, ranges, count, push_column(L), &gaps, &error)) {
        return push_failure(L, &error);
    }
    push_gaps(L, source, &gaps);
    return 3;
}

void bind_items(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"read_pages", read_pages},     {"read_messages", read_messages},
        {"read_repeats", read_repeats}, {"frame_messages", frame_messages},
        {"explode_json", explode_json}, {"explode_records", explode_records},
        {"split_texts", explode_texts}, {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
