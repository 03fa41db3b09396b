#include "lutra/archive.h"

#include "bind.h"

#define MEMBERS "lutra.ArchiveMembers"

static void push_members(lua_State *L, const ArchiveMembers *members) {
    lua_createtable(L, (int)members->count, 0);
    for (size_t i = 0; i < members->count; i++) {
        const ArchiveMember *member = &members->items[i];
        lua_createtable(L, 0, 3);
        push_text(L, symbol_text(member->name));
        lua_setfield(L, -2, "name");
        push_text(L, symbol_text(member->path));
        lua_setfield(L, -2, "path");
        Source **source = push_source(L);
        *source = source_retain(member->source);
        lua_setfield(L, -2, "bytes");
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

/* Gives nothing for what is no archive. */
static int list_members(lua_State *L) {
    Source *source = check_source(L, 1);
    Range range = check_range(L, 2, 3, source);
    Text name = check_text(L, 4);
    if (!is_archive(source_text(source, range))) {
        return 0;
    }
    ArchiveMembers *members = push_object(L, MEMBERS, sizeof *members);
    lua_toclose(L, -1);
    Error error;
    if (!members_read(members, source, range, name, &error)) {
        return push_failure(L, &error);
    }
    push_members(L, members);
    return 1;
}

static int release(lua_State *L) {
    members_free(luaL_checkudata(L, 1, MEMBERS));
    return 0;
}

void bind_archive(lua_State *L) {
    static const luaL_Reg methods[] = {{"__close", release}, {"__gc", release}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"members", list_members}, {NULL, NULL}};
    define_class(L, MEMBERS, methods);
    luaL_setfuncs(L, functions, 0);
}
