/* Most lines of a trace differ from some recent line only in their digits. A rule that treats all
 * digits alike must then match both in the same places, so only the numbers need reading again.
 * A line's shape is the line with every digit made a zero. */
#include "lutra/memory.h"
#include "store.h"

/* The compiler makes the best of the processor's own vectors. */
typedef uint8_t Bytes __attribute__((vector_size(TEXT_PADDING), aligned(1), may_alias));
typedef uint64_t Words __attribute__((vector_size(TEXT_PADDING)));

enum { LONGEST = 256 - sizeof(Bytes), MAX_PIECES = 13, SLOT_BITS = 11, NOT_A_NUMBER = MAX_STEPS };

/* A capture, by its place in the line. */
typedef struct {
    uint8_t start, length, field, step;
    Symbol symbol; /* of text that holds no digit; else 0 */
} Piece;

/* A number of so few digits fits every type, and is read without a check. */
enum { SHORT_NUMBER = 7 };

typedef struct {
    uint64_t key; /* the rule's serial number and the `by` symbol */
    const Alternative *alternative;
    uint16_t length, count;
    uint32_t sweeps; /* of symbols, when it was remembered */
    Piece pieces[MAX_PIECES];
    Bytes text[LONGEST / sizeof(Bytes)];
} Shape;

/* Returns a hash of the shape. */
INLINE uint64_t take_shape(Text line, Bytes *shape) {
    static const uint64_t ones_then_zeros[8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    Words sum = {0};
    for (size_t at = 0; at < line.length; at += sizeof(Bytes)) {
        Bytes block = *(const Bytes *)(line.data + at);
        Bytes value = block - '0';
        block -= value & (Bytes)(value < 10);
        block &= *(const Bytes *)((const char *)ones_then_zeros + sizeof(Bytes) -
                                  min_size(line.length - at, sizeof(Bytes)));
        *shape++ = block;
        sum += (sum << 5) + (Words)block;
    }
    uint64_t hash = (sum[0] + (sum[2] << 3)) * 0x9e3779b97f4a7c15U + sum[1] + (sum[3] << 3);
    return hash ^ hash >> 32;
}

INLINE bool is_same_shape(const Bytes *a, const Bytes *b, size_t length) {
    Words difference = {0};
    for (size_t i = 0; i < piece_count(length, sizeof(Bytes)); i++) {
        difference |= (Words)(a[i] ^ b[i]);
    }
    return !(difference[0] | difference[1] | difference[2] | difference[3]);
}

INLINE bool replay_number(const Step *step, Text text, int64_t *cell) {
    if (text.length <= SHORT_NUMBER && step->kind < STEP_HEX && is_digit(text.data[0])) {
        *cell = (int64_t)short_number(load_word(text.data), text.length);
        return true;
    }
    return read_number(step, text.data, text.data + text.length, cell);
}

static void forget_row(const Matcher *matcher, size_t row) {
    for (const Target *target = matcher->targets;
         target < matcher->targets + matcher->rule->field_count; target++) {
        store_cell(target, row, target->narrow ? NARROW_NULL : 0);
        if (target->nulls) {
            target->nulls[row] = 1;
        }
    }
}

/* False, with nothing stored, if a number is too large this time. */
INLINE bool replay(const Matcher *matcher, const Shape *shape, const char *line, size_t row) {
    for (const Piece *piece = shape->pieces; piece < shape->pieces + shape->count; piece++) {
        const Target *target = &matcher->targets[piece->field];
        Text text = {line + piece->start, piece->length};
        int64_t cell;
        if (piece->symbol) {
            ((int32_t *)target->cells)[row] = piece->symbol;
        } else if (piece->step == NOT_A_NUMBER) {
            store_text(target, row, text);
        } else if (!replay_number(&shape->alternative->steps[piece->step], text, &cell)) {
            forget_row(matcher, row);
            return false;
        } else if (piece->field != NO_FIELD) {
            store_cell(target, row, cell);
        }
    }
    return true;
}

static bool has_digit(Text text) {
    bool found = false;
    for (size_t i = 0; i < text.length; i++) {
        found |= is_digit(text.data[i]);
    }
    return found;
}

static void remember(Shape *shape, const Matcher *matcher, Text line, const Match *match) {
    shape->count = 0;
    for (size_t i = 0; shape->alternative && i < match->count; i++) {
        Capture capture = match->captures[i];
        bool number = reads_number(&shape->alternative->steps[capture.step]);
        if (number || capture.field != NO_FIELD) {
            bool fixed = !number && matcher->rule->fields[capture.field].type == TYPE_SYMBOL &&
                         !has_digit(capture.text);
            shape->pieces[shape->count++] =
                (Piece){(uint8_t)(capture.text.data - line.data), (uint8_t)capture.text.length,
                        capture.field, number ? capture.step : NOT_A_NUMBER,
                        fixed ? symbol_intern_padded(capture.text) : 0};
        }
    }
}

static bool can_remember(const Rule *rule, const Alternative *found, const Match *match) {
    size_t tried = found ? (size_t)(found - rule->alternatives) + 1 : rule->alternative_count;
    return tried <= rule->digit_blind && !match->fragile && (!found || match->count <= MAX_PIECES);
}

static const Alternative *match_and_store(const Matcher *matcher, Text line, Symbol by, size_t row,
                                          Match *match) {
    const Alternative *found = match_line(matcher->rule, line, by, match);
    for (size_t i = 0; found && i < match->count; i++) {
        const Capture *capture = &match->captures[i];
        const Target *target = &matcher->targets[capture->field];
        if (capture->field != NO_FIELD && is_textual(target->type)) {
            store_text(target, row, capture->text);
        } else if (capture->field != NO_FIELD) {
            store_cell(target, row, capture->cell);
        }
    }
    return found;
}

INLINE const Alternative *match_by_shape(Matcher *matcher, Text line, Symbol by, size_t row,
                                         Match *match) {
    static _Thread_local Shape *recent;
    recent = recent ? recent : memory_zeroed(1 << SLOT_BITS, sizeof(Shape));
    Bytes text[LONGEST / sizeof(Bytes)];
    uint64_t key = (uint64_t)matcher->rule->serial << 32 | (uint32_t)by;
    Shape *shape =
        &recent[(take_shape(line, text) + key) * 0x9e3779b97f4a7c15U >> (64 - SLOT_BITS)];
    if (shape->key == key && shape->length == line.length && shape->sweeps == symbol_sweeps &&
        is_same_shape(shape->text, text, line.length) && replay(matcher, shape, line.data, row)) {
        matcher->credit += 2;
        return shape->alternative;
    }
    matcher->credit -= 1;
    const Alternative *found = match_and_store(matcher, line, by, row, match);
    if (can_remember(matcher->rule, found, match)) {
        shape->key = key;
        shape->alternative = found;
        shape->length = (uint16_t)line.length;
        shape->sweeps = symbol_sweeps;
        memcpy(shape->text, text, piece_count(line.length, sizeof(Bytes)) * sizeof(Bytes));
        remember(shape, matcher, line, match);
    }
    return found;
}

VECTORISED const Alternative *match_into(Matcher *matcher, Text line, Symbol by, size_t row) {
    Match match;
    const Alternative *found = matcher->credit > 0 && line.length <= LONGEST
                                   ? match_by_shape(matcher, line, by, row, &match)
                                   : match_and_store(matcher, line, by, row, &match);
    if (found && !found->ignore) {
        matcher->names[row] = found->name;
    }
    return found;
}
