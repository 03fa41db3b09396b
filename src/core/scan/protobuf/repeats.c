/* The repeated fields of protobuf messages, as rows. */
#include <stdatomic.h>

#include "lutra/simd.h"
#include "wire.h"

typedef struct {
    FieldIndex index;
    Source *source;
    Column *columns;
    _Atomic uint64_t bits[MAX_WIRE_FIELDS]; /* see cell_bits */
} Repeating;

/* One field's values in one message. */
typedef struct {
    WireKind kind;
    size_t count;
    uint64_t bits, sum;
    /* Only while filling. `spans` is NULL but for the first field. */
    Column column;
    Range items;
    int64_t *spans;
} Values;

INLINE void take_value(Values *values, const Wire *wire, Text bytes, const char *data,
                       bool is_filling) {
    int64_t cell;
    bool is_present = wire_cell(values->kind, wire, data, &cell);
    size_t item = values->items.start + values->count++;
    if (!is_filling) {
        values->bits |= cell_bits(cell);
    } else if (item < values->items.end) {
        values->sum += (uint64_t)cell;
        cell = values->kind == WIRE_DELTA ? (int64_t)values->sum : cell;
        column_set(&values->column, item, cell, is_present);
        if (values->spans) {
            values->spans[item] = span_cell((size_t)(bytes.data - data), bytes.length);
        }
    }
}

/* Counts packed varints by their last bytes, eight bytes at a time. False if they must be read one
 * by one: some may be damaged, or too large for a narrow cell. */
INLINE bool count_short_varints(Values *values, Text packed) {
    uint64_t any_more = 0; /* of two bytes or more */
    uint64_t any_long = 0; /* of five or more */
    uint64_t before = 0;
    size_t more = 0;
    for (size_t at = 0; at < packed.length; at += 8) {
        uint64_t word;
        memcpy(&word, packed.data + at, sizeof word);
        word &= TOP_BITS >> 8 * (8 - min_size(8, packed.length - at));
        any_more |= word;
        any_long |= word & (word << 8 | before >> 56) & (word << 16 | before >> 48) &
                    (word << 24 | before >> 40);
        more += (size_t)__builtin_popcountll(word);
        before = word;
    }
    if (any_long || (packed.length > 0 && packed.data[packed.length - 1] & 0x80)) {
        return false;
    }
    values->count += packed.length - more;
    values->bits |= any_more ? INT32_MAX : INT8_MAX;
    return true;
}

/* Packed floats are doubles: nothing in the bytes says how wide they are. False for damage. */
INLINE bool take_packed_as(WireKind kind, Width width, Values *all, Text packed, const char *data,
                           bool is_filling) {
    Values values = *all;
    values.kind = kind;
    values.column.width = width;
    Wire wire = {.type = kind == WIRE_FLOAT ? AS_EIGHT : AS_VARINT};
    const char *end = packed.data + packed.length;
    const char *at = packed.data;
    while (at < end) {
        const char *after = wire_value(at, end, &wire);
        if (!after) {
            break;
        }
        take_value(&values, &wire, text_between(at, after), data, is_filling);
        at = after;
    }
    *all = values;
    return at == end;
}

/* The usual kinds get a loop each. */
INLINE bool take_packed(Values *values, Text packed, const char *data, bool is_filling) {
    WireKind kind = values->kind;
    Width width = values->column.width;
    if (!is_filling && kind != WIRE_FLOAT && count_short_varints(values, packed)) {
        return true;
    }
    if (kind == WIRE_INT && width == WIDTH_BYTE) {
        return take_packed_as(WIRE_INT, WIDTH_BYTE, values, packed, data, is_filling);
    }
    if (kind == WIRE_INT && width == WIDTH_NARROW) {
        return take_packed_as(WIRE_INT, WIDTH_NARROW, values, packed, data, is_filling);
    }
    if (kind == WIRE_DELTA && width == WIDTH_WIDE) {
        return take_packed_as(WIRE_DELTA, WIDTH_WIDE, values, packed, data, is_filling);
    }
    return take_packed_as(kind, width, values, packed, data, is_filling);
}

/* False for damage. */
INLINE bool walk_message(const Repeating *job, Range message, Values *values, bool is_filling) {
    const char *data = job->source->data;
    const char *end = data + message.end;
    for (const char *at = data + message.start; at < end;) {
        Wire wire;
        at = wire_field(at, end, &wire);
        if (!at) {
            return false;
        }
        Text bytes = text_between(wire.start, at);
        for (FieldSet set = fields_of_number(&job->index, wire.number); set; set &= set - 1) {
            Values *own = &values[__builtin_ctzll(set)];
            if (own->kind == WIRE_BYTES || wire.type != AS_LENGTH) {
                take_value(own, &wire, bytes, data, is_filling);
            } else if (!take_packed(own, bytes, data, is_filling)) {
                return false;
            }
        }
    }
    return true;
}

VECTORISED static ItemCount count_values(void *context, Parent message) {
    Repeating *job = context;
    Values values[MAX_WIRE_FIELDS];
    for (size_t field = 0; field < job->index.count; field++) {
        values[field] = (Values){.kind = job->index.fields[field].kind};
    }
    ItemCount found = {.is_damaged = !walk_message(job, message.bytes, values, false)};
    for (size_t field = 0; field < job->index.count; field++) {
        size_t count = values[field].count;
        if (count > 0 && found.count > 0 && count != found.count) {
            return (ItemCount){.is_damaged = true};
        }
        found.count = max_size(found.count, count);
        if (values[field].bits & ~job->bits[field]) {
            job->bits[field] |= values[field].bits;
        }
    }
    return found;
}

static void prepare_columns(void *context, size_t total) {
    Repeating *job = context;
    for (size_t field = 0; field < job->index.count; field++) {
        WireKind kind = job->index.fields[field].kind;
        job->columns[field] =
            wire_column(kind, width_for(kind, job->bits[field]), job->source, total);
    }
}

VECTORISED static void fill_values(void *context, Parent message, Range items, int64_t *spans) {
    Repeating *job = context;
    Values values[MAX_WIRE_FIELDS];
    for (size_t field = 0; field < job->index.count; field++) {
        Column column = job->columns[field];
        values[field] = (Values){job->index.fields[field].kind, .column = column,
                                 .items = column.width == WIDTH_CONSTANT ? (Range){0} : items,
                                 .spans = field == 0 ? spans : NULL};
    }
    walk_message(job, message.bytes, values, true);
    int64_t whole = span_cell(message.bytes.start, message.bytes.end - message.bytes.start);
    for (size_t field = 0; field < job->index.count; field++) {
        size_t filled =
            min_size(values[field].count, values[field].items.end - values[field].items.start);
        column_clear(&job->columns[field], items.start + filled, items.end - items.start - filled);
        for (size_t item = items.start + filled; field == 0 && item < items.end; item++) {
            spans[item] = whole;
        }
    }
}

/* The commonest case is one field of nested messages, whose column is the same as the spans. */
typedef struct {
    uint32_t number;
    const Source *source;
    atomic_bool has_other_type; /* some value of that field has no bytes */
} Nested;

INLINE ItemCount walk_nested(Nested *job, Range message, int64_t *spans) {
    const char *data = job->source->data;
    const char *end = data + message.end;
    uint32_t number = job->number;
    size_t count = 0;
    for (const char *at = data + message.start; at < end;) {
        Wire wire;
        at = wire_field(at, end, &wire);
        if (!at) {
            return (ItemCount){count, .is_damaged = true};
        }
        if (wire.number != number) {
            continue;
        }
        if (wire.type != AS_LENGTH) {
            job->has_other_type = true;
        }
        if (spans) {
            spans[count] = span_cell((size_t)(wire.start - data), (size_t)(at - wire.start));
        }
        count++;
    }
    return (ItemCount){.count = count};
}

static ItemCount count_nested(void *context, Parent message) {
    return walk_nested(context, message.bytes, NULL);
}

static void fill_nested(void *context, Parent message, Range items, int64_t *spans) {
    walk_nested(context, message.bytes, spans + items.start);
}

static void release_items(Items *items) {
    column_release(&items->parents);
    column_release(&items->spans);
    column_release(&items->counts);
    column_release(&items->damaged);
}

/* False if they must be read as any other field is. */
static bool find_nested(uint32_t number, const Column *messages, Items *items, Column *column) {
    Nested job = {.number = number, .source = messages->source};
    Error error;
    ItemWalk walk = {&job, count_nested, NULL, fill_nested};
    if (!items_find(messages, &walk, items, &error) || job.has_other_type) {
        release_items(items);
        return false;
    }
    *column =
        items->spans.count > 0 ? column_share(&items->spans) : column_constant(TYPE_NULL, 0, 0);
    return true;
}

bool protobuf_repeat(const WireField *fields, size_t field_count, const Column *messages,
                     Items *items, Column *columns, Error *error) {
    if (field_count == 1 && fields->kind == WIRE_BYTES &&
        find_nested(fields->number, messages, items, columns)) {
        return true;
    }
    Repeating job = {.source = messages->source, .columns = columns};
    index_fields(&job.index, fields, field_count);
    ItemWalk walk = {&job, count_values, prepare_columns, fill_values};
    if (!items_find(messages, &walk, items, error)) {
        return false;
    }
    for (size_t field = 0; field < field_count; field++) {
        column_forget_nulls_if_none(&columns[field]);
    }
    return true;
}
