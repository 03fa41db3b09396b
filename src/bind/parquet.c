#include "lutra/parquet.h"

#include <errno.h>

#include "bind.h"
#include "lutra/parallel.h"

static void set_integer(lua_State *L, const char *key, int64_t value) {
    lua_pushinteger(L, value);
    lua_setfield(L, -2, key);
}

static void push_chunk(lua_State *L, const Chunk *chunk, size_t size) {
    lua_newtable(L);
    set_integer(L, "rows", (int64_t)(chunk->rows.end - chunk->rows.start));
    set_integer(L, "size", (int64_t)size);
    set_integer(L, "plain_size", (int64_t)chunk->plain_size);
    set_integer(L, "dictionary_end", (int64_t)chunk->dictionary_end);
    set_integer(L, "nulls", (int64_t)chunk->nulls);
    set_integer(L, "least", chunk->least);
    set_integer(L, "greatest", chunk->greatest);
}

/* Frees the chunks' bytes, whether or not they can be written. */
static bool write_chunks(FILE *file, Chunk *chunks, size_t count, size_t *sizes, Error *error) {
    bool is_written = true;
    for (size_t i = 0; i < count; i++) {
        Text bytes = buffer_text(&chunks[i].bytes);
        if (is_written && chunks[i].has_failed) {
            is_written = error_set(error, "out of memory");
        } else if (is_written && !parallel_cancelled() &&
                   fwrite(bytes.data, 1, bytes.length, file) != bytes.length) {
            is_written = error_set(error, "%s", strerror(errno));
        }
        sizes[i] = bytes.length;
        buffer_free(&chunks[i].bytes);
    }
    return is_written;
}

static int write_row_groups(lua_State *L) {
    FILE *file = check_file(L, 1);
    size_t rows = check_size(L, 3, MAX_ROWS);
    size_t group_rows = check_size(L, 4, MAX_ROWS);
    luaL_argcheck(L, group_rows > 0, 4, "no rows");
    size_t width;
    const Column *columns = check_columns(L, 2, rows, &width);
    size_t count = (rows + group_rows - 1) / group_rows * width;
    Chunk *chunks = push_scratch(L, count, sizeof *chunks);
    size_t *sizes = push_scratch(L, count, sizeof *sizes);
    for (size_t i = 0; i < count; i++) {
        size_t start = i / width * group_rows;
        chunks[i].column = &columns[i % width];
        chunks[i].rows = (Range){start, min_size(start + group_rows, rows)};
    }
    parquet_encode(chunks, count);
    Error error;
    bool is_written = write_chunks(file, chunks, count, sizes, &error);
    check_interrupt(L);
    if (!is_written) {
        return push_failure(L, &error);
    }
    lua_newtable(L);
    for (size_t i = 0; i < count; i++) {
        push_chunk(L, &chunks[i], sizes[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

void bind_parquet(lua_State *L) {
    static const luaL_Reg functions[] = {{"write_row_groups", write_row_groups}, {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
