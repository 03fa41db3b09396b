#include "lutra/encoder.h"

#include <errno.h>

#include "bind.h"
#include "lutra/parallel.h"
#include "lutra/protobuf.h"

static const char *const encodings[] = {"int",     "zigzag",   "fixed64", "float", "bytes",
                                        "message", "repeated", "inline",  NULL};

/* Each column must have a cell for each row that it is read at. */
/* NOLINTNEXTLINE(misc-no-recursion): a description nests only so deep */
static void check_rows(lua_State *L, const EncodedField *fields, size_t count, size_t rows) {
    for (size_t i = 0; i < count; i += 1 + fields[i].within) {
        const EncodedField *field = &fields[i];
        bool is_repeated = field->encoding == ENCODE_REPEATED || field->encoding == ENCODE_INLINE;
        luaL_argcheck(L, field->within < count - i, 2, "a message outlasts the one around it");
        luaL_argcheck(L, is_repeated || field->column->count == rows, 3, "wrong number of rows");
        check_rows(L, field + 1, field->within, field->column->count);
    }
}

static bool write_messages(FILE *file, const EncodedField *fields, size_t count, size_t rows) {
    enum { FLUSH_BYTES = 1 << 18 };
    Buffer buffer = {0};
    bool is_written = true;
    for (size_t row = 0; row < rows && is_written && !parallel_cancelled(); row++) {
        encode_rows(&buffer, fields, count, (Range){row, row + 1});
        if (buffer.length >= FLUSH_BYTES || row + 1 == rows) {
            is_written = fwrite(buffer_text(&buffer).data, 1, buffer.length, file) == buffer.length;
            buffer.length = 0;
        }
    }
    int cause = errno;
    buffer_free(&buffer);
    errno = cause;
    return is_written;
}

static int encode(lua_State *L) {
    enum { MOST_FIELDS = 1000 };
    FILE *file = check_file(L, 1);
    luaL_checktype(L, 2, LUA_TTABLE);
    size_t rows = check_size(L, 4, MAX_ROWS);
    size_t count;
    const Column *columns = check_columns(L, 3, ANY_ROWS, &count);
    luaL_argcheck(L, count <= MOST_FIELDS, 3, "too many fields");
    EncodedField *fields = push_scratch(L, count, sizeof *fields);
    for (size_t i = 0; i < count; i++) {
        lua_geti(L, 2, (lua_Integer)i + 1);
        int entry = lua_gettop(L);
        luaL_checktype(L, entry, LUA_TTABLE);
        fields[i].encoding = (WireEncoding)field_option(L, entry, "encoding", encodings);
        fields[i].number = (uint32_t)field_integer(L, entry, "number", 1, MAX_FIELD_NUMBER);
        fields[i].within = (size_t)field_integer(L, entry, "within", 0, MOST_FIELDS);
        fields[i].column = &columns[i];
        lua_pop(L, 1);
    }
    check_rows(L, fields, count, rows);
    Error error;
    bool is_written =
        write_messages(file, fields, count, rows) || error_set(&error, "%s", strerror(errno));
    check_interrupt(L);
    if (!is_written) {
        return push_failure(L, &error);
    }
    lua_pushboolean(L, true);
    return 1;
}

void bind_encoder(lua_State *L) {
    static const luaL_Reg functions[] = {{"encode", encode}, {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
