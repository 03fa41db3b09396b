/* Most lines of a trace differ from some earlier line only in their digits. A rule that treats all
 * digits alike must then match both in the same places, so only the numbers need reading again.
 * A line's shape is the line with every digit made a zero. */
#ifndef LUTRA_SHAPE_H
#define LUTRA_SHAPE_H

#include "lutra/digits.h"
#include "store.h"

typedef uint64_t Words __attribute__((vector_size(TEXT_PADDING)));
typedef uint64_t Half __attribute__((vector_size(TEXT_PADDING / 2)));

enum { LONGEST_SHAPE = 256 - sizeof(Bytes), MOST_PIECES = 64 };

/* How a piece's cell comes from the line. Only the last can fail. */
typedef enum {
    PIECE_CONSTANT, /* `value` */
    PIECE_DIGITS,
    PIECE_SPAN,
    PIECE_SYMBOL,
    PIECE_DECIMAL, /* the digits are before the point; `value` is how many follow, and the scale */
    PIECE_NEGATIVE,
    PIECE_FLOAT, /* only digits */
    PIECE_STEP,  /* read by the step whose place is `value` */
} PieceKind;

/* A capture, by its place in the line. */
typedef struct {
    uint8_t kind, start, length;
    uint8_t target; /* or NO_FIELD */
    int32_t value;
} Piece;

/* The shape's text follows it, and then what its user remembers of it. */
typedef struct {
    _Alignas(sizeof(Bytes)) uint64_t key;
    uint32_t hash, length;
    uint32_t next; /* with the same slot */
} Shape;

enum { SHAPE_SLOT_BITS = 14, SHAPE_BYTES = 1 << 21 };

/* One thread's. It is emptied when it is full. */
struct ShapeCache {
    uint32_t sweeps; /* of symbols, when it was emptied */
    uint32_t used;
    uint32_t slots[1 << SHAPE_SLOT_BITS]; /* places in `bytes`, where none is 0 */
    char *bytes;
};

/* A line on its way through the cache. */
typedef struct {
    Bytes text[LONGEST_SHAPE / sizeof(Bytes)];
    Shape head;
} Lookup;

ShapeCache *own_shape_cache(void);

/* Room for what is to be remembered of a shape that was not found. */
void *shape_add(ShapeCache *cache, const Lookup *lookup, size_t size);

/* Whether any line of this one's shape has the same outcome, if its numbers can be read. */
bool shape_decides(const Rule *rule, const Alternative *found, const Match *match);

Piece piece_of(const Rule *rule, const Alternative *found, Capture capture, const char *line);

/* The same text, for a column of symbols. */
Piece as_symbol(Piece piece, const char *line);

INLINE size_t blocks_in(size_t length) {
    return (length - (length > 0)) / sizeof(Bytes) + 1;
}

INLINE void zero_digits(const char *at, Bytes *shape) {
    Bytes block = *(const Bytes *)at;
    Bytes value = block - '0';
    *shape = block - (value & (Bytes)(value < 10));
}

INLINE void add_to_hash(Words *sum, const Bytes *shape) {
    *sum += (*sum << 5) + (Words)*shape;
}

/* `last` is the block that the line ends in, and `sum` is of those before it. */
INLINE void finish_shape(Lookup *lookup, Bytes *last, Words *sum, size_t length, uint64_t key) {
    static const uint64_t ones_then_zeros[8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    size_t unused = (size_t)(last + 1 - lookup->text) * sizeof(Bytes) - length;
    *last &= *(const Bytes *)((const char *)ones_then_zeros + unused);
    add_to_hash(sum, last);
    Half half = (Half){(*sum)[0], (*sum)[1]} + ((Half){(*sum)[2], (*sum)[3]} << 3);
    uint64_t hash = half[0] * 0x9e3779b97f4a7c15U + half[1];
    hash = ((hash ^ hash >> 32) + key) * 0x9e3779b97f4a7c15U;
    lookup->head.key = key;
    lookup->head.hash = (uint32_t)(hash >> 32);
    lookup->head.length = (uint32_t)length;
}

/* Of a line of at most LONGEST_SHAPE bytes. Each user of the cache has a `key` of its own. */
INLINE void take_shape(Text line, uint64_t key, Lookup *lookup) {
    Words sum = {0};
    Bytes *shape = lookup->text;
    zero_digits(line.data, shape);
    for (size_t at = sizeof(Bytes); at < line.length; at += sizeof(Bytes)) {
        add_to_hash(&sum, shape++);
        zero_digits(line.data + at, shape);
    }
    finish_shape(lookup, shape, &sum, line.length, key);
}

INLINE bool is_same_shape(const Shape *shape, const Lookup *lookup) {
    if (shape->hash != lookup->head.hash || shape->key != lookup->head.key ||
        shape->length != lookup->head.length) {
        return false;
    }
    const Bytes *own = (const Bytes *)(shape + 1);
    Words difference = (Words)(own[0] ^ lookup->text[0]);
    NOT_UNROLLED for (size_t i = 1; i < blocks_in(lookup->head.length); i++) {
        difference |= (Words)(own[i] ^ lookup->text[i]);
    }
    Half half = (Half){difference[0], difference[1]} | (Half){difference[2], difference[3]};
    return !(half[0] | half[1]);
}

INLINE const uint32_t *slot_of(const ShapeCache *cache, const Lookup *lookup) {
    return &cache->slots[lookup->head.hash >> (32 - SHAPE_SLOT_BITS)];
}

INLINE void prefetch_shape(const ShapeCache *cache, const Lookup *lookup) {
    enum { CACHE_LINE = 64, USUAL_LINES = 5 };
    const char *shape = cache->bytes + *slot_of(cache, lookup);
    for (size_t i = 0; i < USUAL_LINES; i++) {
        __builtin_prefetch(shape + i * CACHE_LINE);
    }
}

/* What is remembered of a shape, or NULL. */
INLINE const void *shape_find(const ShapeCache *cache, const Lookup *lookup) {
    enum { MOST_TRIES = 8 };
    uint32_t place = *slot_of(cache, lookup);
    for (int tries = 0; place && tries < MOST_TRIES; tries++) {
        const Shape *shape = (const void *)(cache->bytes + place);
        if (is_same_shape(shape, lookup)) {
            return (const Bytes *)(shape + 1) + blocks_in(lookup->head.length);
        }
        place = shape->next;
    }
    return NULL;
}

/* Of 1 to 16 digits. */
INLINE int64_t digits_value(const char *at, size_t count) {
    if (__builtin_expect(count <= 8, 1)) {
        return (int64_t)short_number(load_word(at), count);
    }
    return (int64_t)(short_number(load_word(at), count - 8) * EIGHT_DIGITS +
                     short_number(load_word(at + count - 8), 8));
}

INLINE int64_t decimal_value(Piece piece, const char *at) {
    int decimals = piece.value & 0xff;
    int scale = piece.value >> 8;
    return digits_value(at, piece.length) * (int64_t)power_of_ten(scale) +
           digits_value(at + piece.length + 1, (size_t)decimals) *
               (int64_t)power_of_ten(scale - decimals);
}

/* Spans count from `base`. False if a step cannot read its number this time. */
INLINE bool piece_cell(Piece piece, const char *line, const char *base, const Step *steps,
                       int64_t *cell) {
    const char *at = line + piece.start;
    if (piece.kind == PIECE_DECIMAL) {
        *cell = decimal_value(piece, at);
    } else if (piece.kind == PIECE_SPAN) {
        *cell = span_cell((size_t)(at - base), piece.length);
    } else if (piece.kind == PIECE_DIGITS) {
        *cell = digits_value(at, piece.length);
    } else if (piece.kind == PIECE_SYMBOL) {
        *cell = symbol_intern_padded((Text){at, piece.length});
    } else if (piece.kind == PIECE_CONSTANT) {
        *cell = piece.value;
    } else if (piece.kind == PIECE_NEGATIVE) {
        *cell = -digits_value(at, piece.length);
    } else if (piece.kind == PIECE_FLOAT) {
        *cell = float_cell((double)digits_value(at, piece.length));
    } else {
        return read_number(&steps[piece.value], at, at + piece.length, cell);
    }
    return true;
}

/* Most pieces are constants, or short numbers for narrow columns. They get loops of their own. */
typedef struct {
    uint8_t constants, numbers; /* where each kind ends */
} PlainPieces;

/* Moves those to the front. The length of such a number becomes the bits of a word that it lacks.
 */
PlainPieces put_plain_pieces_first(Piece *pieces, size_t count, const Target *targets);

/* Gives the first piece that is left. */
INLINE const Piece *store_plain_pieces(const Piece *pieces, PlainPieces ends, const char *line,
                                       const Target *targets, size_t row) {
    const Piece *piece = pieces;
    for (; piece < pieces + ends.constants; piece++) {
        ((int32_t *)targets[piece->target].cells)[row] = piece->value;
    }
    for (; piece < pieces + ends.numbers; piece++) {
        uint64_t digits = (load_word(line + piece->start) << piece->length) & 0x0f0f0f0f0f0f0f0fU;
        ((int32_t *)targets[piece->target].cells)[row] = (int32_t)eight_digits_value(digits);
    }
    return piece;
}

#endif
