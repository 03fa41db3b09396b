#include "lutra/rule.h"

#include "bind.h"
#include "lutra/filtered_scan.h"
#include "lutra/memory.h"

#define RULE "lutra.Matcher"

static const char *const step_names[] = {
    "literal", "blanks", "maybe_blanks", "option",  "shortest",     "run",
    "rest",    "block",  "id",           "int",     "uint",         "hex",
    "float",   "clock",  "iso8601",      "decimal", "sched_switch", NULL};

/* Lua numbers fields from 1, and 0 stands for none. */
static uint8_t field_number(lua_Integer number) {
    return number == 0 ? NO_FIELD : (uint8_t)(number - 1);
}

static void read_extractor_fields(lua_State *L, const Rule *rule, Step *step) {
    for (int i = 0; i < SCHED_SWITCH_FIELDS; i++) {
        lua_geti(L, -1, i + 1);
        step->fields[i] = field_number((lua_Integer)check_size(L, -1, rule->field_count));
        lua_pop(L, 1);
    }
}

/* From the table on top of the stack, which says how a field is read. */
static void read_field_type(lua_State *L, Step *step) {
    step->scale = (uint8_t)field_integer(L, -1, "scale", 0, 9);
    step->least = (size_t)field_integer(L, -1, "least", 0, LUA_MAXINTEGER);
    step->most = (size_t)field_integer(L, -1, "most", 0, LUA_MAXINTEGER);
    Text set = field_text(L, -1, "set");
    for (size_t i = 0; i < set.length; i++) {
        step->bytes[(uint8_t)set.data[i]] = BYTE_IN_SET;
    }
}

/* From the table on top of the stack. `left` steps follow it. */
static void read_step(lua_State *L, const Rule *rule, Step *step, size_t left) {
    step->kind = (StepKind)field_option(L, -1, "kind", step_names);
    step->field = field_number(field_integer(L, -1, "field", 0, (lua_Integer)rule->field_count));
    step->span = (uint8_t)field_integer(L, -1, "span", 0, (lua_Integer)left);
    /* Symbols are padded and outlive the rule. */
    step->literal = symbol_text(symbol_keep(field_text(L, -1, "literal")));
    luaL_argcheck(L, step->kind != STEP_LITERAL || step->literal.length > 0, 2, "empty literal");
    if (lua_getfield(L, -1, "reads") == LUA_TTABLE) {
        read_field_type(L, step);
    }
    lua_pop(L, 1);
    if (step->kind == STEP_SCHED_SWITCH) {
        read_extractor_fields(L, rule, step);
    }
}

static Symbol field_symbol(lua_State *L, const char *key) {
    Symbol symbol = lua_getfield(L, -1, key) == LUA_TNIL ? 0 : symbol_keep(check_text(L, -1));
    lua_pop(L, 1);
    return symbol;
}

static void read_alternative(lua_State *L, const Rule *rule, Alternative *alternative) {
    alternative->name = symbol_keep(field_text(L, -1, "name"));
    alternative->when = field_symbol(L, "when");
    alternative->ignore = field_boolean(L, -1, "ignore");
    lua_getfield(L, -1, "steps");
    size_t count = lua_rawlen(L, -1);
    luaL_argcheck(L, count < MAX_STEPS, 2, "too many steps");
    alternative->steps = memory_zeroed(count + 1, sizeof(Step));
    alternative->step_count = count + 1;
    for (size_t i = 0; i < count; i++) {
        lua_geti(L, -1, (lua_Integer)i + 1);
        read_step(L, rule, &alternative->steps[i], count - i - 1);
        lua_pop(L, 1);
    }
    alternative->steps[count] = (Step){.kind = STEP_END, .field = NO_FIELD};
    lua_pop(L, 1);
}

static Field read_field(lua_State *L) {
    Type type = (Type)field_option(L, -1, "type", type_names);
    bool narrow = type == TYPE_SYMBOL || field_boolean(L, -1, "narrow");
    return (Field){type, narrow ? WIDTH_NARROW : WIDTH_WIDE, field_boolean(L, -1, "nullable")};
}

static int new_rule(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    luaL_checktype(L, 2, LUA_TTABLE);
    luaL_argcheck(L, lua_rawlen(L, 1) <= MAX_FIELDS, 1, "too many fields");
    Rule *rule = push_object(L, RULE, sizeof(Rule));
    rule->field_count = lua_rawlen(L, 1);
    for (size_t i = 0; i < rule->field_count; i++) {
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        rule->fields[i] = read_field(L);
        lua_pop(L, 1);
    }
    rule->alternatives = memory_zeroed(lua_rawlen(L, 2), sizeof(Alternative));
    rule->alternative_count = lua_rawlen(L, 2);
    for (size_t i = 0; i < rule->alternative_count; i++) {
        lua_rawgeti(L, 2, (lua_Integer)i + 1);
        read_alternative(L, rule, &rule->alternatives[i]);
        lua_pop(L, 1);
    }
    rule->ignores_tabbed = lua_toboolean(L, 3);
    rule_prepare(rule);
    return 1;
}

/* In the list go the fields, the alternatives' names, then the lines. */
static void hand_over(lua_State *L, const Rule *rule, const Matches *matches, Column *columns) {
    memcpy(columns, matches->fields, rule->field_count * sizeof(Column));
    columns[rule->field_count] = matches->names;
    columns[rule->field_count + 1] = matches->raw;
    hand_over_columns(L, columns, rule->field_count + 2);
}

static int push_tally(lua_State *L, Tally tally) {
    lua_pushinteger(L, (lua_Integer)tally.ignored);
    lua_pushinteger(L, (lua_Integer)tally.rejected);
    lua_pushinteger(L, (lua_Integer)tally.first_rejected.start);
    lua_pushinteger(L, (lua_Integer)tally.first_rejected.end);
    return 4;
}

static int scan(lua_State *L) {
    collect_symbols(L);
    const Rule *rule = luaL_checkudata(L, 1, RULE);
    Source *source = check_source(L, 2);
    size_t count;
    const Range *ranges = check_ranges(L, 3, source, &count);
    Column *columns = push_column_list(L, rule->field_count + 2);
    Matches matches;
    Tally tally;
    Error error;
    if (!rule_scan(rule, source, ranges, count, &matches, &tally, &error)) {
        return push_failure(L, &error);
    }
    hand_over(L, rule, &matches, columns);
    return 1 + push_tally(L, tally);
}

/* A list of field numbers in the table on top of the stack, up to `highest`. */
static size_t read_fields(lua_State *L, const char *key, size_t highest, uint8_t *fields,
                          size_t most) {
    lua_getfield(L, -1, key);
    size_t count = lua_rawlen(L, -1);
    luaL_argcheck(L, count <= most, 4, "too many fields");
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        luaL_argcheck(L, check_size(L, -1, highest) > 0, 4, "no such field");
        fields[i] = (uint8_t)(lua_tointeger(L, -1) - 1);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
    return count;
}

static uint8_t field_of(lua_State *L, const Rule *rule, const char *key, lua_Integer least) {
    return field_number(field_integer(L, -1, key, least, (lua_Integer)rule->field_count));
}

static void read_sieve(lua_State *L, ScanFilter *filter) {
    const Rule *rule = filter->rule;
    Sieve *sieve = &filter->sieves[filter->sieve_count];
    sieve->kept_count = read_fields(L, "kept", rule->field_count + 1, sieve->kept, MAX_FIELDS + 1);
    sieve->rule = lua_getfield(L, -1, "matcher") == LUA_TNIL ? NULL : luaL_checkudata(L, -1, RULE);
    lua_pop(L, 1);
    sieve->matched = field_of(L, rule, "matched", sieve->rule != NULL);
    lua_getfield(L, -1, "values");
    for (lua_Integer i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++) {
        luaL_argcheck(L, filter->sorting_count < MAX_FILTER_VALUES, 4, "too many values");
        filter->sortings[filter->sorting_count++] =
            (Sorting){symbol_keep(check_text(L, -1)), (uint8_t)filter->sieve_count};
        lua_pop(L, 1);
    }
    lua_pop(L, 2);
    filter->sieve_count++;
}

/* From the table on top of the stack. */
static void read_filter(lua_State *L, ScanFilter *filter) {
    const Rule *rule = filter->rule;
    Outline *outline = &filter->outline;
    filter->by = field_of(L, rule, "by", 1);
    filter->keeps_text = field_boolean(L, -1, "keeps_text");
    outline->plain = field_symbol(L, "plain");
    outline->odd = field_of(L, rule, "odd", 0);
    outline->ascending = field_of(L, rule, "ascending", 0);
    outline->key_count = read_fields(L, "keys", rule->field_count, outline->keys, MAX_OUTLINE_KEYS);
    luaL_argcheck(L, lua_rawlen(L, -1) <= MAX_SIEVES, 4, "too many sieves");
    for (lua_Integer i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++) {
        read_sieve(L, filter);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

static int scan_filtered(lua_State *L) {
    collect_symbols(L);
    ScanFilter filter = {.rule = luaL_checkudata(L, 1, RULE)};
    Source *source = check_source(L, 2);
    luaL_checktype(L, 4, LUA_TTABLE);
    lua_settop(L, 4);
    read_filter(L, &filter);
    size_t count;
    const Range *ranges = check_ranges(L, 3, source, &count);
    Column *columns = push_column_list(L, filter_column_count(&filter));
    Tally tally;
    Error error;
    if (!rule_scan_filtered(&filter, source, ranges, count, columns, &tally, &error)) {
        return push_failure(L, &error);
    }
    hand_over_columns(L, columns, filter_column_count(&filter));
    lua_pushinteger(L, (lua_Integer)tally.used);
    return 2 + push_tally(L, tally);
}

static int apply(lua_State *L) {
    collect_symbols(L);
    const Rule *rule = luaL_checkudata(L, 1, RULE);
    const Column *texts = check_column(L, 2);
    const Column *by = lua_isnoneornil(L, 3) ? NULL : check_column(L, 3);
    luaL_argcheck(L, is_textual(texts->type) || texts->type == TYPE_NULL, 2, "text expected");
    luaL_argcheck(L, !by || by->count == texts->count, 3, "columns differ in length");
    Column *columns = push_column_list(L, rule->field_count + 2);
    Matches matches;
    rule_apply(rule, texts, by, &matches);
    hand_over(L, rule, &matches, columns);
    return 1;
}

static int release(lua_State *L) {
    rule_free(luaL_checkudata(L, 1, RULE));
    return 0;
}

void bind_rule(lua_State *L) {
    static const luaL_Reg methods[] = {{"scan", scan},
                                       {"scan_filtered", scan_filtered},
                                       {"apply", apply},
                                       {"__gc", release},
                                       {NULL, NULL}};
    static const luaL_Reg functions[] = {{"matcher", new_rule}, {NULL, NULL}};
    define_class(L, RULE, methods);
    luaL_setfuncs(L, functions, 0);
}
