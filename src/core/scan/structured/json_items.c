/* The elements of arrays, and the members of objects, as rows. */
#include "lutra/structured.h"

typedef struct {
    const Source *source;
    Column *keys;
} Exploding;

/* Where the items of one parent go; nowhere, while they are counted. */
typedef struct {
    Range items;
    int64_t *spans;
} Places;

static Symbol symbol_of(Value key) {
    Buffer text = {0};
    json_unescape(key.text, &text);
    Symbol symbol = symbol_intern(buffer_text(&text));
    buffer_free(&text);
    return symbol;
}

static void put_item(const Exploding *job, Places places, size_t item, Value key, Value value) {
    size_t start = (size_t)(value.text.data - job->source->data) - value.is_quoted;
    places.spans[item] = span_cell(start, value.text.length + (value.is_quoted ? 2 : 0));
    Symbol name = 0;
    if (key.is_quoted) {
        name = key.has_escapes ? symbol_of(key) : symbol_intern_padded(key.text);
    }
    column_set(job->keys, item, name, key.is_quoted);
}

/* The items before a flaw are kept. */
static ItemCount walk(const Exploding *job, Parent parent, Places places) {
    Cursor cursor = {.end = job->source->data + parent.bytes.end};
    const char *at = json_skip_space(job->source->data + parent.bytes.start, cursor.end);
    if (at == cursor.end || (*at != '{' && *at != '[')) {
        return (ItemCount){0, true};
    }
    char closer = *at == '{' ? '}' : ']';
    size_t count = 0;
    for (at = json_skip_space(at + 1, cursor.end); at == cursor.end || *at != closer; count++) {
        Value key = {0};
        Value value;
        at = closer == '}' ? json_read_key(&cursor, at, &key) : at;
        at = at ? json_read_value(&cursor, at, 1, &value) : NULL;
        at = at ? json_read_comma(&cursor, at, closer) : NULL;
        if (!at) {
            return (ItemCount){count, true};
        }
        if (places.items.start + count < places.items.end) {
            put_item(job, places, places.items.start + count, key, value);
        }
    }
    return (ItemCount){count, false};
}

static ItemCount count_items(void *context, Parent parent) {
    return walk(context, parent, (Places){0});
}

static void prepare(void *context, size_t total) {
    const Exploding *job = context;
    *job->keys = column_of_type(TYPE_SYMBOL, total);
    column_clear(job->keys, 0, total);
}

/* Another process may have changed a mapped file since the items were counted. */
static void fill(void *context, Parent parent, Range items, int64_t *spans) {
    memset(spans + items.start, 0, (items.end - items.start) * sizeof *spans);
    walk(context, parent, (Places){items, spans});
}

bool json_explode(const Column *texts, Items *items, Column *keys, Error *error) {
    Exploding job = {texts->source, keys};
    return items_find(texts, &(ItemWalk){&job, count_items, prepare, fill}, items, error);
}
