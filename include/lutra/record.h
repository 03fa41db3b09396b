/* Binary records. Finding where each starts is serial; reading their fields uses all cores. */
#ifndef LUTRA_RECORD_H
#define LUTRA_RECORD_H

#include "lutra/items.h"

enum { MAX_MAGIC = 16, MAX_VARINTS_BEFORE = 8 };

typedef enum {
    RECORD_INTEGER,
    RECORD_STRING,      /* up to the first NUL */
    RECORD_FLOAT,       /* IEEE 754, of 4 or 8 bytes; null unless it is finite */
    RECORD_VARINT,      /* seven bits to a byte, the lowest first; zigzag if signed */
    RECORD_VARINT_SIZE, /* how many bytes such a number takes */
} RecordFieldKind;

typedef struct {
    RecordFieldKind kind;
    size_t at,
        size; /* bytes; a number has 1 to 8, a varint 1 or more, and a string of 0 the rest */
    bool is_signed, big_endian;
    unsigned shift, bits; /* the part of an integer that is wanted, from its low end */
} RecordField;

/* Sources are padded, so eight bytes can always be loaded. */
static inline int64_t record_integer(const RecordField *field, const char *record) {
    uint64_t word;
    memcpy(&word, record + field->at, sizeof word);
    word = field->big_endian ? __builtin_bswap64(word) >> (64 - 8 * field->size) : word;
    word <<= 64 - field->shift - field->bits;
    return field->is_signed ? (int64_t)word >> (64 - field->bits)
                            : (int64_t)(word >> (64 - field->bits));
}

typedef struct {
    int64_t key;
    size_t size;
} KeyedSize;

/* A record whose `type` has this key is followed by `factor` times `length` bytes of its own. */
typedef struct {
    int64_t key;
    RecordField type, length;
    size_t factor;
} Attachment;

typedef struct {
    size_t size; /* of every record; 0 if `length` gives each one's */
    RecordField length;
    unsigned varints_before; /* so many lie between `length.at` and the field itself */
    /* A size is `factor` times the field's value, plus `bias`, plus the bytes of some varints: a
     * bit for each of those before the field, and then one for the field. */
    int64_t factor, bias;
    unsigned counted_varints;
    const KeyedSize *sizes; /* if there are any, the field's value is a key into these instead */
    size_t size_count;
    const Attachment *attachments;
    size_t attachment_count;
    size_t least; /* a smaller length is damage; it covers `length` and the magic */
    size_t magic_at, magic_size;
    uint8_t magic[MAX_MAGIC], mask[MAX_MAGIC]; /* only the mask's bits are compared */
} Framing;

typedef LIST_OF(int64_t) CellList;

/* Makes a column of the spans, and frees the list. Fails if they are too many. */
bool spans_of_list(CellList *cells, Source *source, Column *spans, Error *error);

/* Each range is a stream of its own. Gives the span of each record, and in `gaps` the Ranges that
 * are in none: a cut record, or bytes skipped to find the magic again. */
bool records_frame(const Framing *framing, Source *source, const Range *ranges, size_t range_count,
                   Column *spans, RangeList *gaps, Error *error);

/* Cuts each cell of a text column into records of one size. Bytes that are left over are damage. */
bool records_explode(size_t size, const Column *arrays, Items *items, Error *error);

/* A column for each field of the records in a text column. A field past its record's end is null.
 * A full 64-bit unsigned field or varint is TYPE_UINT, and any other integer TYPE_INT. */
void records_read(const RecordField *fields, size_t field_count, const Column *spans,
                  Column *columns);

#endif
