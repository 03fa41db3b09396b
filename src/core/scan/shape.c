/* Remembering a shape, and how each of its captures is read again. */
#include "shape.h"

#include "lutra/memory.h"

static void empty(ShapeCache *cache) {
    memset(cache->slots, 0, sizeof cache->slots);
    cache->used = sizeof(Shape);
    cache->sweeps = symbol_sweeps;
}

ShapeCache *own_shape_cache(void) {
    static _Thread_local ShapeCache *cache;
    if (!cache) {
        cache = memory_alloc(sizeof *cache + sizeof(Shape) + SHAPE_BYTES, 1);
        char *bytes = (char *)(cache + 1);
        cache->bytes = bytes + -(uintptr_t)bytes % sizeof(Shape);
        empty(cache);
    } else if (cache->sweeps != symbol_sweeps) {
        empty(cache);
    }
    return cache;
}

void *shape_add(ShapeCache *cache, const Lookup *lookup, size_t size) {
    size_t text_size = blocks_in(lookup->head.length) * sizeof(Bytes);
    size_t total = sizeof(Shape) * (1 + piece_count(text_size + size, sizeof(Shape)));
    if (cache->used + total > SHAPE_BYTES) {
        empty(cache);
    }
    uint32_t *slot = &cache->slots[lookup->head.hash >> (32 - SHAPE_SLOT_BITS)];
    Shape *shape = (void *)(cache->bytes + cache->used);
    *shape = (Shape){lookup->head.key, lookup->head.hash, lookup->head.length, *slot};
    *slot = cache->used;
    cache->used += (uint32_t)total;
    return mempcpy(shape + 1, lookup->text, text_size);
}

bool shape_decides(const Rule *rule, const Alternative *found, const Match *match) {
    size_t tried = found ? (size_t)(found - rule->alternatives) + 1 : rule->alternative_count;
    return tried <= rule->digit_blind && !match->fragile && (!found || match->count <= MOST_PIECES);
}

static size_t count_digits(const char *at, const char *end) {
    return (size_t)(skip_digits(at, end) - at);
}

/* Numbers of few enough digits fit their type, whatever the digits are. */
static Piece number_piece(Piece piece, const Step *step, const char *line) {
    const char *start = line + piece.start;
    const char *end = start + piece.length;
    const char *first = skip_sign(start, end);
    size_t digits = count_digits(first, end);
    bool is_whole = first + digits == end;
    bool is_negative = *start == '-';
    Piece sure = {PIECE_DIGITS, (uint8_t)(first - line), (uint8_t)digits, piece.target, 0};
    if (step->kind == STEP_SCHED_SWITCH || (step->kind == STEP_ID && digits <= 9) ||
        ((step->kind == STEP_INT || step->kind == STEP_UINT) && digits <= 16)) {
        sure.kind = is_negative ? PIECE_NEGATIVE : PIECE_DIGITS;
        return sure;
    }
    if (step->kind == STEP_FLOAT && is_whole && !is_negative && digits <= 15) {
        sure.kind = PIECE_FLOAT;
        return sure;
    }
    if (step->kind == STEP_DECIMAL && !is_whole && !is_negative && step->scale > 0 &&
        digits + step->scale <= 18 && digits <= 16) {
        sure.kind = PIECE_DECIMAL;
        sure.value = (int32_t)min_size(count_digits(first + digits + 1, end), step->scale) |
                     step->scale << 8;
        return sure;
    }
    return (Piece){PIECE_STEP, piece.start, piece.length, piece.target, step->place};
}

Piece piece_of(const Rule *rule, const Alternative *found, Capture capture, const char *line) {
    const Step *step = &found->steps[capture.step];
    Piece piece = {PIECE_SPAN, (uint8_t)(capture.text.data - line), (uint8_t)capture.text.length,
                   capture.field, 0};
    bool has_field = capture.field != NO_FIELD;
    if (has_field ? !is_textual(rule->fields[capture.field].type) : reads_number(step)) {
        return number_piece(piece, step, line);
    }
    if (!has_field || rule->fields[capture.field].type == TYPE_TEXT) {
        return piece;
    }
    return as_symbol(piece, line);
}

Piece as_symbol(Piece piece, const char *line) {
    Text text = {line + piece.start, piece.length};
    bool has_digit = false;
    for (size_t i = 0; i < text.length; i++) {
        has_digit |= is_digit(text.data[i]);
    }
    piece.kind = has_digit ? PIECE_SYMBOL : PIECE_CONSTANT;
    piece.value = has_digit ? 0 : symbol_intern_padded(text);
    return piece;
}

static size_t move_to_front(Piece *pieces, size_t count, const Target *targets, PieceKind kind) {
    size_t moved = 0;
    for (size_t i = 0; i < count; i++) {
        Piece piece = pieces[i];
        if (piece.kind == kind && (kind == PIECE_CONSTANT || piece.length <= 8) &&
            targets[piece.target].narrow) {
            memmove(pieces + moved + 1, pieces + moved, (i - moved) * sizeof piece);
            pieces[moved++] = piece;
        }
    }
    return moved;
}

PlainPieces put_plain_pieces_first(Piece *pieces, size_t count, const Target *targets) {
    size_t constants = move_to_front(pieces, count, targets, PIECE_CONSTANT);
    size_t numbers = move_to_front(pieces + constants, count - constants, targets, PIECE_DIGITS);
    for (Piece *piece = pieces + constants; piece < pieces + constants + numbers; piece++) {
        piece->length = (uint8_t)(64 - 8 * piece->length);
    }
    return (PlainPieces){(uint8_t)constants, (uint8_t)(constants + numbers)};
}
