#include "lutra/pack.h"

#include "bind.h"

static int write_pack(lua_State *L) {
    FILE *file = check_file(L, 1);
    Pack pack = {.label = check_text(L, 2), .rows = check_size(L, 4, MAX_ROWS)};
    pack.columns = check_columns(L, 3, pack.rows, &pack.width);
    Error error;
    if (!pack_write(file, &pack, &error)) {
        return push_failure(L, &error);
    }
    lua_pushboolean(L, true);
    return 1;
}

/* Gives the label, the columns, the number of rows and where the pack ends; or nothing. */
static int read_pack(lua_State *L) {
    collect_symbols(L);
    Source *source = check_source(L, 1);
    Range rest = check_range(L, 2, 3, source);
    Pack pack;
    if (!pack_read_head(source, &rest, &pack)) {
        return 0;
    }
    push_text(L, pack.label);
    pack.columns = push_column_list(L, pack.width);
    bool is_whole = pack_read_columns(source, &rest, &pack);
    hand_over_columns(L, pack.columns, pack.width);
    lua_remove(L, -2);
    lua_pushinteger(L, (lua_Integer)pack.rows);
    lua_pushinteger(L, (lua_Integer)rest.start);
    return is_whole ? 4 : 0;
}

void bind_pack(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"write_pack", write_pack}, {"read_pack", read_pack}, {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
