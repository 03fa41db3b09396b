/* Picks values by key, on all cores. */
#include "lutra/fields.h"

#include "../token.h"
#include "lutra/parallel.h"

typedef struct {
    const Syntax *syntax;
    const Wanted *wanted;
    size_t wanted_count;
    const Column *texts;
    Column *columns;
    size_t column_count;
    Column *masked; /* or NULL */
} Picking;

/* One thread's. */
typedef struct {
    Buffer unquoted, masked;
    const char *copied; /* into `masked`, of the row's text */
} Scratch;

static const char *read_base(const char *at, const char *end, unsigned bits, uint64_t *value) {
    const char *start = at;
    for (*value = 0; at < end && (unsigned)(*at - '0') < 1U << bits && !(*value >> (64 - bits));
         at++) {
        *value = *value << bits | (uint64_t)(*at - '0');
    }
    return at > start ? at : NULL;
}

static inline const char *read_magnitude(const Syntax *syntax, const char *at, const char *end,
                                         uint64_t *value) {
    if (end - at < 2 || at[0] != '0') {
        return read_digits(at, end, value);
    }
    if ((at[1] | 0x20) == 'x') {
        return read_hex(at, end, (int64_t *)value);
    }
    return at[1] == 'b'    ? read_base(at + 2, end, 1, value)
           : syntax->octal ? read_base(at, end, 3, value)
                           : read_digits(at, end, value);
}

/* An enumeration's number, say: ( "A", "B" : container = 3 ). */
static Text innermost(const Syntax *syntax, Text value) {
    Text inside = pairs_in(syntax, value);
    const char *end = inside.data + inside.length;
    for (const char *sign; (sign = text_find(inside, syntax->sign));) {
        inside = text_between(sign + syntax->sign.length, end);
    }
    return inside;
}

static inline bool read_integer(const Syntax *syntax, const Column *column, Text value,
                                int64_t *cell) {
    value = value.length > 0 && value.data[0] == '(' ? innermost(syntax, value) : value;
    const char *end = value.data + value.length;
    uint64_t magnitude = 0;
    if (read_magnitude(syntax, skip_sign(value.data, end), end, &magnitude) != end) {
        return false;
    }
    Int128 number = value.data[0] == '-' ? -(Int128)magnitude : (Int128)magnitude;
    *cell = (int64_t)number;
    return column->width == WIDTH_NARROW ? number >= 0 && number <= INT32_MAX
                                         : int128_fits(column->type, number);
}

INLINE bool store(const Syntax *syntax, Column *column, size_t row, Text value, Buffer *scratch) {
    int64_t cell = 0;
    bool present = true;
    if (column->type == TYPE_SYMBOL) {
        cell = symbol_intern_padded(unquoted(syntax, value, scratch));
    } else if (column->type == TYPE_TEXT) {
        cell = span_cell((size_t)(value.data - column->source->data), value.length);
    } else if (column->type == TYPE_FLOAT) {
        present =
            read_float(value.data, value.data + value.length, &cell) == value.data + value.length;
    } else {
        present = read_integer(syntax, column, value, &cell);
    }
    column_set(column, row, cell, present);
    return present;
}

/* A bit for each wanted key that is this one. */
static uint64_t wanted_as(const Picking *job, Text key) {
    uint64_t bits = 0;
    for (size_t i = 0; i < job->wanted_count; i++) {
        Text wanted = job->wanted[i].key;
        bits |= (uint64_t)(wanted.length == key.length &&
                           read_literal(key.data, key.data + key.length, wanted))
                << i;
    }
    return bits;
}

/* Which of a signature's values go to which columns. */
typedef struct {
    size_t stamp;
    unsigned cuts; /* a bit for each that is wanted */
    uint64_t wanted[PAIR_SIGNATURE_CUTS];
} Plan;

static const Plan *plan_for(const Picking *job, const PairSignature *signature, Text text) {
    static _Thread_local Plan plans[1 << PAIR_SIGNATURE_SLOT_BITS];
    Plan *plan = &plans[signature->slot];
    if (plan->stamp != signature->stamp) {
        *plan = (Plan){.stamp = signature->stamp};
        for (size_t i = 0; i < signature->count; i++) {
            plan->wanted[i] = wanted_as(job, cut_pair(text, signature->cuts[i]).key);
            plan->cuts |= (unsigned)(plan->wanted[i] != 0) << i;
        }
    }
    return plan;
}

INLINE void store_all(const Picking *job, uint64_t wanted, size_t row, Text value,
                      Scratch *scratch) {
    bool is_read = false;
    for (; wanted; wanted &= wanted - 1) {
        Column *column = &job->columns[job->wanted[__builtin_ctzll(wanted)].column];
        is_read |= store(job->syntax, column, row, value, &scratch->unquoted);
    }
    if (job->masked && is_read) {
        buffer_add(&scratch->masked, text_between(scratch->copied, value.data));
        buffer_add_byte(&scratch->masked, '0');
        scratch->copied = value.data + value.length;
    }
}

static void store_values(const Picking *job, Text text, size_t row, Scratch *scratch) {
    const PairSignature *signature = signature_of_pairs(job->syntax, text);
    if (signature) {
        const Plan *plan = plan_for(job, signature, text);
        for (unsigned cuts = plan->cuts; cuts; cuts &= cuts - 1) {
            int i = __builtin_ctz(cuts);
            store_all(job, plan->wanted[i], row, cut_pair(text, signature->cuts[i]).value, scratch);
        }
        return;
    }
    Pair pair;
    for (Text rest = pairs_in(job->syntax, text); next_pair(job->syntax, &rest, &pair);) {
        store_all(job, wanted_as(job, pair.key), row, pair.value, scratch);
    }
}

static void pick_row(const Picking *job, Text text, size_t row, Scratch *scratch) {
    scratch->masked.length = 0;
    scratch->copied = text.data;
    store_values(job, text, row, scratch);
    if (job->masked) {
        buffer_add(&scratch->masked, text_between(scratch->copied, text.data + text.length));
        memset(buffer_room(&scratch->masked, TEXT_PADDING), 0, TEXT_PADDING);
        column_set(job->masked, row, symbol_intern_padded(buffer_text(&scratch->masked)), true);
    }
}

static void pick_task(void *context, Range rows) {
    const Picking *job = context;
    const Column *texts = job->texts;
    Scratch scratch = {0};
    Vector cells;
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        size_t count = min_size(BATCH, rows.end - start);
        for (size_t i = 0; i < job->column_count; i++) {
            column_clear(&job->columns[i], start, count);
        }
        column_read(texts, start, count, &cells);
        for (size_t i = 0; i < count; i++) {
            prefetch_text(texts->source, &cells, i, count);
            if (!cells.states[i]) {
                pick_row(job, cell_text(texts->type, texts->source, cells.cells[i]), start + i,
                         &scratch);
            }
        }
    }
    buffer_free(&scratch.unquoted);
    buffer_free(&scratch.masked);
}

void fields_read(const Syntax *syntax, const Wanted *wanted, size_t wanted_count,
                 const Column *texts, Column *columns, size_t column_count, Column *masked) {
    Picking job = {syntax, wanted, wanted_count, texts, columns, column_count, masked};
    parallel_try_rows((Range){0, texts->count}, pick_task, &job);
}
