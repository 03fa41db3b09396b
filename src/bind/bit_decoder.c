/* Programs of steps over bits, from the nested tables that docs/internals/bits.md describes. */
#include "lutra/bit_decoder.h"

#include <stdlib.h>

#include "bind.h"

#define PROGRAM "lutra.Program"

enum { MOST_STEPS = 1 << 22 };

/* The stack holds the routines, the columns' types, their numbers by name, the program, and the
 * blocks that have been read. */
enum { ROUTINES = 1, COLUMN_TYPES, COLUMN_NUMBERS, OWNER, KNOWN_BLOCKS };

/* What is remembered of a list of steps, so that one which is used often is read once. */
typedef struct {
    Block block;
    size_t height; /* of the blocks inside it, with itself */
} Nested;

static uint8_t check_register(lua_State *L, Program *program, lua_Integer number) {
    if (number < 0 || number >= MAX_REGISTERS) {
        luaL_error(L, "a register is a number from 1 to %d", MAX_REGISTERS - 1);
    }
    program->register_count = max_size(program->register_count, (size_t)number + 1);
    return (uint8_t)number;
}

static lua_Integer integer_on_top(lua_State *L, const char *what) {
    if (!lua_isinteger(L, -1)) {
        luaL_error(L, "%s must be an integer, not %s", what, luaL_typename(L, -1));
    }
    return lua_tointeger(L, -1);
}

/* The option's key is below its value, which is on top of the stack. */
static void read_option(lua_State *L, Program *program, BitStep *step, const char *key) {
    if (!strcmp(key, "to") || !strcmp(key, "times")) {
        *(key[1] == 'o' ? &step->to : &step->from) =
            check_register(L, program, integer_on_top(L, key));
    } else if (!strcmp(key, "column")) {
        lua_pushvalue(L, -1);
        if (lua_rawget(L, COLUMN_NUMBERS) != LUA_TNUMBER) {
            luaL_error(L, "no column is called '%s'", luaL_tolstring(L, -2, NULL));
        }
        step->column = (int)check_size(L, -1, program->column_count) - 1;
        lua_pop(L, 1);
    } else if (!strcmp(key, "bits")) {
        step->amount = (uint64_t)integer_on_top(L, key);
    } else if (!strcmp(key, "base")) {
        step->base = (uint8_t)integer_on_top(L, key);
    } else if (!strcmp(key, "signed") || !strcmp(key, "big")) {
        *(key[0] == 's' ? &step->is_signed : &step->is_big) = lua_toboolean(L, -1);
    } else if (!strcmp(key, "clock") || !strcmp(key, "write")) {
        *(key[0] == 'c' ? &step->sets_clock : &step->writes) = lua_toboolean(L, -1);
    } else if (strcmp(key, "steps") != 0 && strcmp(key, "cases") != 0) {
        luaL_error(L, "a step has no field '%s'", key);
    }
}

static BitOp read_op(lua_State *L) {
    static const char *const names[] = {"align",  "skip",   "integer", "float", "string", "text",
                                        "repeat", "choose", "set",     "time",  "place",  "restart",
                                        "seek",   "write",  "number",  "keep"};
    const char *name = lua_rawgeti(L, -1, 1) == LUA_TSTRING ? lua_tostring(L, -1) : "";
    lua_pop(L, 1);
    for (size_t op = 0; op < sizeof names / sizeof *names; op++) {
        if (!strcmp(name, names[op])) {
            return (BitOp)op;
        }
    }
    return (BitOp)luaL_error(L, "there is no step '%s'", name);
}

static void read_argument(lua_State *L, Program *program, BitStep *step) {
    BitOp op = step->op;
    lua_rawgeti(L, -1, 2);
    if (op == BIT_WRITE && lua_type(L, -1) != LUA_TSTRING) {
        luaL_error(L, "the step write needs a string");
    } else if (op == BIT_WRITE) {
        step->literal = check_text(L, -1);
        lua_rawseti(L, KNOWN_BLOCKS, (lua_Integer)lua_rawlen(L, KNOWN_BLOCKS) + 1);
        return;
    } else if (op == BIT_CHOOSE || op == BIT_SEEK || op == BIT_NUMBER) {
        step->from = check_register(L, program, integer_on_top(L, "a step's register"));
    } else if (op != BIT_STRING && op != BIT_TIME && op != BIT_PLACE && op != BIT_RESTART &&
               op != BIT_KEEP) {
        step->amount = (uint64_t)integer_on_top(L, "a step's amount");
    }
    lua_pop(L, 1);
}

static bool is_sound(const BitStep *step) {
    uint64_t amount = step->amount;
    bool is_base = step->base == 2 || step->base == 8 || step->base == 10 || step->base == 16;
    switch (step->op) {
    case BIT_ALIGN:
        return amount > 0 && amount <= INT32_MAX && !(amount & (amount - 1));
    case BIT_INTEGER:
    case BIT_NUMBER:
        return amount >= 1 && amount <= 64 && is_base;
    case BIT_FLOAT:
        return amount == 32 || amount == 64;
    default:
        return true;
    }
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than MAX_STEP_DEPTH */

static Nested read_block(lua_State *L, Program *program, size_t depth);

static int compare_cases(const void *first, const void *second) {
    uint64_t a = ((const BitCase *)first)->low;
    uint64_t b = ((const BitCase *)second)->low;
    return (a > b) - (a < b);
}

static uint64_t read_bound(lua_State *L, lua_Integer place, bool is_signed) {
    lua_rawgeti(L, -1, place);
    uint64_t bound = (uint64_t)integer_on_top(L, "the end of a case's range");
    lua_pop(L, 1);
    return bound ^ (uint64_t)is_signed << 63;
}

static void expect_table(lua_State *L, const char *what) {
    if (!lua_istable(L, -1)) {
        luaL_error(L, "%s must be a table, not %s", what, luaL_typename(L, -1));
    }
}

/* From the list on top of the stack. Gives the greatest height among them. */
static size_t read_cases(lua_State *L, Program *program, BitStep *step, size_t depth) {
    expect_table(L, "a choice's cases");
    size_t count = lua_rawlen(L, -1);
    size_t first = program->cases.count;
    size_t height = 0;
    LIST_RESERVE(&program->cases, count);
    program->cases.count += count;
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        expect_table(L, "a case");
        BitCase read = {read_bound(L, 1, step->is_signed), read_bound(L, 2, step->is_signed), {0}};
        lua_rawgeti(L, -1, 3);
        Nested body = read_block(L, program, depth);
        read.body = body.block;
        program->cases.items[first + i] = read;
        height = max_size(height, body.height);
        lua_pop(L, 2);
    }
    BitCase *cases = program->cases.items + first;
    qsort(cases, count, sizeof *cases, compare_cases);
    for (size_t i = 0; i < count; i++) {
        if (cases[i].low > cases[i].high || (i > 0 && cases[i].low <= cases[i - 1].high)) {
            luaL_error(L, "the ranges of a choice's cases must not be empty or overlap");
        }
    }
    step->cases = (Block){(uint32_t)first, (uint32_t)count};
    return height;
}

/* From the table on top of the stack. Gives the greatest height of the blocks inside it. */
static size_t read_step(lua_State *L, Program *program, BitStep *step, size_t depth) {
    expect_table(L, "a step");
    *step = (BitStep){.op = read_op(L), .column = NO_COLUMN, .base = 10, .amount = 64};
    read_argument(L, program, step);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        if (lua_type(L, -2) == LUA_TSTRING) {
            read_option(L, program, step, lua_tostring(L, -2));
        }
    }
    if (!is_sound(step)) {
        luaL_error(L, "a step has a size, an alignment or a base that it cannot have");
    }
    size_t height = 0;
    if (step->op == BIT_CHOOSE) {
        lua_getfield(L, -1, "cases");
        height = read_cases(L, program, step, depth);
        lua_pop(L, 1);
    }
    if (step->op == BIT_CHOOSE || step->op == BIT_REPEAT) {
        step->has_body = lua_getfield(L, -1, "steps") != LUA_TNIL || step->op == BIT_REPEAT;
        Nested body = step->has_body ? read_block(L, program, depth) : (Nested){0};
        step->body = body.block;
        height = max_size(height, body.height);
        lua_pop(L, 1);
    }
    return height;
}

static Nested read_new_block(lua_State *L, Program *program, size_t depth) {
    size_t count = lua_rawlen(L, -1);
    size_t first = program->steps.count;
    if (first + count > MOST_STEPS || program->cases.count > MOST_STEPS) {
        luaL_error(L, "there are more than %d steps", MOST_STEPS);
    }
    LIST_RESERVE(&program->steps, count);
    program->steps.count += count;
    Nested nested = {{(uint32_t)first, (uint32_t)count}, 1};
    for (size_t i = 0; i < count; i++) {
        BitStep step;
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        nested.height = max_size(nested.height, 1 + read_step(L, program, &step, depth + 1));
        program->steps.items[first + i] = step;
        lua_pop(L, 1);
    }
    return nested;
}

/* From the list on top of the stack, which lies inside `depth` others. */
static Nested read_block(lua_State *L, Program *program, size_t depth) {
    expect_table(L, "a list of steps");
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    lua_pushvalue(L, -1);
    Nested nested = {.height = 1};
    bool is_known = lua_rawget(L, KNOWN_BLOCKS) == LUA_TUSERDATA;
    nested = is_known ? *(const Nested *)lua_touserdata(L, -1) : nested;
    lua_pop(L, 1);
    if (depth + nested.height > MAX_STEP_DEPTH) {
        luaL_error(L, "steps are nested more than %d deep", MAX_STEP_DEPTH);
    }
    if (!is_known) {
        nested = read_new_block(L, program, depth);
        lua_pushvalue(L, -1);
        *(Nested *)lua_newuserdatauv(L, sizeof nested, 0) = nested;
        lua_rawset(L, KNOWN_BLOCKS);
    }
    return nested;
}

/* NOLINTEND(misc-no-recursion) */

static void read_column_types(lua_State *L, Program *program) {
    program->column_count = lua_rawlen(L, COLUMN_TYPES);
    luaL_argcheck(L, program->column_count <= MAX_STEP_COLUMNS, COLUMN_TYPES, "too many columns");
    for (size_t i = 0; i < program->column_count; i++) {
        lua_rawgeti(L, COLUMN_TYPES, (lua_Integer)i + 1);
        Type type = (Type)field_option(L, -1, "type", type_names);
        bool narrow = type == TYPE_SYMBOL || field_boolean(L, -1, "narrow");
        program->column_types[i] =
            (Column){.type = type, .width = narrow ? WIDTH_NARROW : WIDTH_WIDE};
        lua_pop(L, 1);
    }
}

/* The program keeps the table of known blocks, which also holds its literal text. */
static int new_program(lua_State *L) {
    for (int index = ROUTINES; index <= COLUMN_NUMBERS; index++) {
        luaL_checktype(L, index, LUA_TTABLE);
    }
    lua_settop(L, COLUMN_NUMBERS);
    Program *program = memset(lua_newuserdatauv(L, sizeof *program, 1), 0, sizeof *program);
    luaL_setmetatable(L, PROGRAM);
    lua_newtable(L);
    read_column_types(L, program);
    for (lua_Integer i = 1; lua_rawgeti(L, ROUTINES, i) != LUA_TNIL; i++) {
        Block routine = read_block(L, program, 0).block;
        LIST_ADD(&program->routines, routine);
        lua_pop(L, 1);
    }
    lua_settop(L, KNOWN_BLOCKS);
    lua_setiuservalue(L, OWNER, 1);
    return 1;
}

static const Column *check_integers(lua_State *L, int index, size_t rows) {
    const Column *column = check_column(L, index);
    luaL_argcheck(L, column->count == rows, index, "columns differ in length");
    luaL_argcheck(L, column->type == TYPE_INT || column->type == TYPE_NULL, index,
                  "integers expected");
    return column;
}

static int walk(lua_State *L) {
    collect_symbols(L);
    const Program *program = luaL_checkudata(L, 1, PROGRAM);
    Source *source = check_source(L, 2);
    size_t rows = check_column(L, 3)->count;
    BitRanges ranges = {check_integers(L, 3, rows), check_integers(L, 4, rows),
                        check_integers(L, 5, rows), check_integers(L, 6, rows),
                        check_integers(L, 7, rows)};
    size_t count = program->column_count + WALK_RECORD_COLUMNS + WALK_RANGE_COLUMNS;
    Column *columns = push_column_list(L, count);
    Error error;
    bool is_walked = program_walk(program, source, ranges, columns, &error);
    hand_over_columns(L, columns, count);
    return is_walked ? 1 : push_failure(L, &error);
}

static int apply(lua_State *L) {
    collect_symbols(L);
    const Program *program = luaL_checkudata(L, 1, PROGRAM);
    const Column *records = check_column(L, 2);
    luaL_argcheck(L, records->type == TYPE_TEXT || records->type == TYPE_NULL, 2, "text expected");
    const Column *origins = check_integers(L, 3, records->count);
    const Column *routines = check_integers(L, 4, records->count);
    Column *columns = push_column_list(L, program->column_count);
    program_apply(program, records, origins, routines, columns);
    hand_over_columns(L, columns, program->column_count);
    return 1;
}

static int release(lua_State *L) {
    program_free(luaL_checkudata(L, 1, PROGRAM));
    return 0;
}

void bind_bit_decoder(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"walk", walk}, {"apply", apply}, {"__gc", release}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"program", new_program}, {NULL, NULL}};
    define_class(L, PROGRAM, methods);
    luaL_setfuncs(L, functions, 0);
}
