#include "lutra/write.h"

#include <pthread.h>
#include <semaphore.h>

#include "bind.h"
#include "lutra/parallel.h"

#define SPLICE "lutra.Splice"

enum { MAX_DECIMALS = 18, MAX_DIGITS = 64, MAX_WIDTH = 1 << 28 };

static const char *const style_names[] = {"plain",    "decimal", "hex",   "binary",
                                          "duration", "size",    "brief", NULL};
static const char *const escape_names[] = {"none", "json",     "csv", "csv_exact",
                                           "html", "terminal", NULL};

static Part check_part(lua_State *L, int index, size_t rows) {
    luaL_checktype(L, index, LUA_TTABLE);
    return (Part){.literal = symbol_text(symbol_intern(field_text(L, index, "literal"))),
                  .starts_item = field_boolean(L, index, "starts_item"),
                  .column = field_column(L, index, "column", rows),
                  .style = (Style)field_option(L, index, "style", style_names),
                  .scale = (int)field_integer(L, index, "scale", 0, MAX_DECIMALS),
                  .least = (int)field_integer(L, index, "least", 0, MAX_DIGITS),
                  .most = (int)field_integer(L, index, "most", 0, MAX_DIGITS),
                  .plus = field_boolean(L, index, "plus"),
                  .suffix = field_text(L, index, "suffix"),
                  .escape = (Escape)field_option(L, index, "escape", escape_names),
                  .null = field_text(L, index, "null"),
                  .width = (int)field_integer(L, index, "width", -MAX_WIDTH, MAX_WIDTH)};
}

/* From the part on top of the stack. That keeps the scratch alive. */
static void check_object(lua_State *L, Part *part) {
    if (lua_getfield(L, -1, "syntax") == LUA_TNIL) {
        lua_pop(L, 1);
        return;
    }
    Syntax syntax = check_syntax(L, lua_gettop(L));
    lua_getfield(L, -2, "renames");
    part->rename_count = lua_rawlen(L, -1);
    Syntax *kept = push_scratch(L, 1, sizeof *kept + part->rename_count * sizeof(Text));
    Text *renames = (Text *)(kept + 1);
    for (size_t i = 0; i < part->rename_count; i++) {
        lua_geti(L, -2, (lua_Integer)i + 1);
        renames[i] = symbol_text(symbol_intern(check_text(L, -1)));
        lua_pop(L, 1);
    }
    *kept = syntax;
    part->syntax = kept;
    part->renames = renames;
    lua_setfield(L, -4, "scratch");
    lua_pop(L, 2);
}

/* From the list on top of the stack, which the template's scratch replaces. */
static Template check_template(lua_State *L, size_t rows) {
    luaL_checktype(L, -1, LUA_TTABLE);
    size_t count = lua_rawlen(L, -1);
    Part *parts = push_scratch(L, count, sizeof(Part));
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, -2, (lua_Integer)i + 1);
        parts[i] = check_part(L, -1, rows);
        check_object(L, &parts[i]);
        lua_pop(L, 1);
    }
    lua_remove(L, -2);
    return (Template){parts, count};
}

static Layout check_layout(lua_State *L, int index) {
    luaL_checktype(L, index, LUA_TTABLE);
    size_t rows = (size_t)field_integer(L, index, "rows", 0, MAX_ROWS);
    size_t count = lua_rawlen(L, index);
    Template *templates = push_scratch(L, count, sizeof(Template));
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        templates[i] = check_template(L, rows);
    }
    Layout layout = {.templates = templates,
                     .template_count = count,
                     .choice = field_column(L, index, "choice", rows),
                     .rows = rows,
                     .between = field_text(L, index, "between"),
                     .trim = field_boolean(L, index, "trim")};
    layout_prepare(&layout);
    return layout;
}

static int push_outcome(lua_State *L, bool written, const Error *error) {
    lua_pushboolean(L, true);
    return written ? 1 : push_failure(L, error);
}

static int write_rows(lua_State *L) {
    Layout layout = check_layout(L, 2);
    Error error;
    return push_outcome(L, write_layout(check_file(L, 1), &layout, &error), &error);
}

/* A splice is mostly the kernel copying, so it can run on a thread of its own while Lua goes on.
 * It holds the file's lock meanwhile, and whatever else is done to the file waits for that. */
typedef struct {
    FILE *file;
    const Source *source;
    const Range *ranges;
    size_t range_count;
    const Column *spans;
    Layout layout;
    pthread_t thread;
    sem_t locked;
    bool running, written;
    Error error;
} Splice;

static void run_splice(Splice *job) {
    job->written = write_splice(job->file, job->source, job->ranges, job->range_count, job->spans,
                                &job->layout, &job->error);
}

static void *run_in_background(void *context) {
    Splice *job = context;
    flockfile(job->file);
    sem_post(&job->locked);
    run_splice(job);
    funlockfile(job->file);
    return NULL;
}

/* Replaces the stack by a job that keeps all of it alive. The job is the newest object there, so
 * it is finalised first. */
static Splice *push_splice(lua_State *L) {
    int count = lua_gettop(L);
    lua_createtable(L, count, 0);
    lua_insert(L, 1);
    for (; count > 0; count--) {
        lua_rawseti(L, 1, count);
    }
    Splice *job = memset(lua_newuserdatauv(L, sizeof *job, 1), 0, sizeof *job);
    luaL_setmetatable(L, SPLICE);
    lua_insert(L, 1);
    lua_setiuservalue(L, 1, 1);
    return job;
}

static int splice(lua_State *L) {
    bool in_background = lua_toboolean(L, 6) && parallel_jobs() > 1;
    column_compact(check_column(L, 5));
    Splice plan = {check_file(L, 1), check_source(L, 3), .spans = check_column(L, 5)};
    plan.ranges = check_ranges(L, 4, plan.source, &plan.range_count);
    plan.layout = check_layout(L, 2);
    luaL_argcheck(L, plan.spans->count == plan.layout.rows, 5, "columns differ in length");
    Splice *job = push_splice(L);
    *job = plan;
    sem_init(&job->locked, 0, 0);
    job->running = in_background && pthread_create(&job->thread, NULL, run_in_background, job) == 0;
    if (!job->running) {
        run_splice(job);
        return 1;
    }
    while (sem_wait(&job->locked) != 0) {
    }
    return 1;
}

static int wait_for_splice(lua_State *L) {
    Splice *job = luaL_checkudata(L, 1, SPLICE);
    if (job->running) {
        pthread_join(job->thread, NULL);
        job->running = false;
    }
    return push_outcome(L, job->written, &job->error);
}

static int measure(lua_State *L) {
    Layout layout = check_layout(L, 1);
    luaL_argcheck(L, layout.template_count > 0, 1, "no template");
    lua_pushinteger(L, (lua_Integer)layout_width(&layout));
    return 1;
}

static int width(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)display_width(check_text(L, 1)));
    return 1;
}

/* One buffer serves every call, so an error while pushing leaks nothing. */
static int format_cell(lua_State *L) {
    static Buffer buffer;
    Part part = check_part(L, 1, 1);
    luaL_argcheck(L, part.column, 1, "no column");
    buffer.length = 0;
    write_cell(&buffer, &part, 0);
    push_text(L, buffer_text(&buffer));
    return 1;
}

void bind_write(lua_State *L) {
    static const luaL_Reg functions[] = {{"write", write_rows},        {"splice", splice},
                                         {"measure", measure},         {"width", width},
                                         {"format_cell", format_cell}, {NULL, NULL}};
    static const luaL_Reg methods[] = {
        {"wait", wait_for_splice}, {"__gc", wait_for_splice}, {NULL, NULL}};
    define_class(L, SPLICE, methods);
    luaL_setfuncs(L, functions, 0);
}
