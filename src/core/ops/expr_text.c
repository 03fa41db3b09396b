/* Operators on text. Those that make new text give symbols. */
#include "lutra/simd.h"
#include "operator.h"

enum { REMEMBERED = 256 };

/* Symbols repeat, so the latest answers are remembered. No symbol's cell is negative. */
INLINE void test_symbols(Call call, bool (*test)(Text, Text), Text part) {
    Vector *symbols = &call.arguments->vector;
    int32_t known[REMEMBERED];
    bool answers[REMEMBERED] = {false};
    memset(known, -1, sizeof known);
    for (size_t i = 0; i < call.count; i++) {
        int32_t symbol = (int32_t)symbols->cells[i];
        size_t slot = (size_t)symbol % REMEMBERED;
        if (known[slot] != symbol && !symbols->states[i]) {
            known[slot] = symbol;
            answers[slot] = test(symbol_text((Symbol)symbol), part);
        }
        symbols->cells[i] = answers[slot];
    }
}

static bool is_one_value(const Vector *vector, size_t count) {
    int64_t difference = count == 0;
    for (size_t i = 0; i < count; i++) {
        difference |= (vector->cells[i] ^ vector->cells[0]) | vector->states[i];
    }
    return !difference;
}

INLINE void test_each(Call call, bool (*test)(Text, Text)) {
    Operand *a = call.arguments;
    if (a->type == TYPE_SYMBOL && is_one_value(&a[1].vector, call.count)) {
        test_symbols(call, test, operand_text(a + 1, 0));
        return;
    }
    const Source *source = a->type == TYPE_TEXT ? a->source : NULL;
    Text part = TEXT("");
    int64_t part_cell = -1; /* usually one for all rows; no text has this cell */
    for (size_t i = 0; i < call.count; i++) {
        prefetch_text(source, &a->vector, i, call.count);
        if (a->vector.states[i]) {
            continue;
        }
        if (a[1].vector.cells[i] != part_cell) {
            part_cell = a[1].vector.cells[i];
            part = operand_text(a + 1, i);
        }
        a->vector.cells[i] = test(operand_text(a, i), part);
    }
}

static bool has_prefix(Text text, Text part) {
    return text.length >= part.length && memcmp(text.data, part.data, part.length) == 0;
}

static bool has_suffix(Text text, Text part) {
    return text.length >= part.length &&
           memcmp(text.data + text.length - part.length, part.data, part.length) == 0;
}

static void contains(Call call) {
    test_each(call, padded_contains);
}

static void starts(Call call) {
    test_each(call, has_prefix);
}

static void ends(Call call) {
    test_each(call, has_suffix);
}

static void length(Call call) {
    Operand *a = call.arguments;
    for (size_t i = 0; i < call.count; i++) {
        a->vector.cells[i] = a->vector.states[i] ? 0 : (int64_t)operand_text(a, i).length;
    }
}

static void intern(Call call) {
    Operand *a = call.arguments;
    for (size_t i = 0; a->type != TYPE_SYMBOL && i < call.count; i++) {
        prefetch_text(a->source, &a->vector, i, call.count);
        a->vector.cells[i] = a->vector.states[i] ? 0 : symbol_intern_padded(operand_text(a, i));
    }
}

static Symbol joined(Call call, size_t row, Buffer *buffer) {
    buffer->length = 0;
    for (const Operand *part = call.arguments; part < call.arguments + call.arity; part++) {
        cell_append(buffer, part->type, part->source, part->vector.cells[row]);
    }
    memset(buffer_room(buffer, TEXT_PADDING), 0, TEXT_PADDING);
    return symbol_intern_padded(buffer_text(buffer));
}

/* As in tostring(tid), the first values often repeat, so the latest results are remembered. */
static void join_with_one_value(Call call, Buffer *buffer) {
    Vector *vector = &call.arguments->vector;
    int64_t known[REMEMBERED];
    int32_t results[REMEMBERED];
    memset(results, -1, sizeof results);
    for (size_t i = 0; i < call.count; i++) {
        size_t slot = (uint64_t)vector->cells[i] % REMEMBERED;
        if (vector->states[i]) {
            continue;
        }
        if (results[slot] < 0 || known[slot] != vector->cells[i]) {
            known[slot] = vector->cells[i];
            results[slot] = (int32_t)joined(call, i, buffer);
        }
        vector->cells[i] = results[slot];
    }
}

static void concatenate(Call call) {
    Operand *a = call.arguments;
    bool has_one_ending = call.arity == 2 && is_one_value(&a[1].vector, call.count);
    Buffer buffer = {0};
    if (has_one_ending && is_textual(a->type) && is_textual(a[1].type) &&
        operand_text(a + 1, 0).length == 0) {
        intern(call);
    } else if (has_one_ending) {
        join_with_one_value(call, &buffer);
    } else {
        for (size_t i = 0; i < call.count; i++) {
            a->vector.cells[i] = a->vector.states[i] ? 0 : joined(call, i, &buffer);
        }
    }
    buffer_free(&buffer);
}

/* Positions as in string.sub: from 1, inclusive, and from the end when negative. */
static Text slice(Text text, Int128 first, Int128 last) {
    Int128 size = text.length;
    first = first < 0 ? size + first + 1 : first;
    last = last < 0 ? size + last + 1 : last;
    first = first < 1 ? 1 : first;
    last = last > size ? size : last;
    return first > last ? (Text){text.data, 0}
                        : (Text){text.data + first - 1, (size_t)(last - first + 1)};
}

static void substring(Call call) {
    Operand *a = call.arguments;
    for (size_t i = 0; i < call.count; i++) {
        if (!a->vector.states[i]) {
            Text part =
                slice(operand_text(a, i), operand_int128(a + 1, i), operand_int128(a + 2, i));
            a->vector.cells[i] = a->type == TYPE_TEXT
                                     ? span_cell((size_t)(part.data - a->source->data), part.length)
                                     : symbol_intern_padded(part);
        }
    }
}

static const char *after_line(const char *at, const char *end) {
    const char *newline = memchr(at, '\n', (size_t)(end - at));
    return newline ? newline + 1 : end;
}

static bool is_blank_line(const char *at, const char *end) {
    while (at < end && (*at == ' ' || *at == '\t' || *at == '\r')) {
        at++;
    }
    return at == end || *at == '\n';
}

/* Passes over up to `*count` of them, and sets that to how many there were. */
static const char *after_blank_lines(const char *at, const char *end, size_t *count) {
    size_t most = *count;
    for (*count = 0; *count < most && at < end && is_blank_line(at, end); ++*count) {
        at = after_line(at, end);
    }
    return at;
}

/* Under a line that starts with a space only tabs count, so no line is read many times. Text may be
 * double-spaced, which the gap under the first line shows. */
static Text indented_under(Text line, const char *end) {
    if (line.length == 0 || line.data[0] == '\t') {
        return (Text){line.data, 0};
    }
    size_t spacing = 1;
    const char *first = after_blank_lines(after_line(line.data + line.length, end), end, &spacing);
    const char *limit = first + min_size((size_t)(end - first), MAX_TEXT_LENGTH);
    bool spaces_count = line.data[0] != ' ' && spacing == 0;
    const char *last = first;
    for (const char *at = first;
         !is_blank_line(at, limit) && (*at == '\t' || (*at == ' ' && spaces_count));) {
        size_t blanks = spacing;
        last = after_line(at, limit);
        at = after_blank_lines(last, limit, &blanks);
    }
    while (last > first && (unsigned char)last[-1] <= ' ') {
        last--;
    }
    return text_between(first, last);
}

static void indented(Call call) {
    Operand *a = call.arguments;
    for (size_t i = 0; i < call.count; i++) {
        if (!a->vector.states[i] && a->type == TYPE_TEXT) {
            Text lines = indented_under(operand_text(a, i), a->source->data + a->source->size);
            a->vector.cells[i] = span_cell((size_t)(lines.data - a->source->data), lines.length);
        }
    }
}

const Operator text_operators[] = {
    {"contains", 2, contains, true, NULL},
    {"starts", 2, starts, true, NULL},
    {"ends", 2, ends, true, NULL},
    {"#", 1, length, true, NULL},
    {"intern", 1, intern, true, NULL},
    {"..", ANY_ARITY, concatenate, true, NULL},
    {"sub", 3, substring, true, NULL},
    {"indented", 1, indented, true, NULL},
    {0},
};
