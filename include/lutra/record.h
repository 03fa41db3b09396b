/* Binary records. Finding where each starts is serial; reading their fields uses all cores. */
#ifndef LUTRA_RECORD_H
#define LUTRA_RECORD_H

#include "lutra/column.h"

enum { MAX_MAGIC = 16 };

typedef struct {
    size_t at, size; /* bytes; an integer has 1 to 8, and a string of 0 has all the rest */
    bool is_string;  /* up to the first NUL */
    bool is_signed, big_endian;
    unsigned shift, bits; /* the part of the integer that is wanted, from its low end */
} RecordField;

typedef struct {
    size_t size; /* of every record; 0 if `length` gives each one's */
    RecordField length;
    size_t least; /* a smaller length is damage; it covers `length` and the magic */
    size_t magic_at, magic_size;
    uint8_t magic[MAX_MAGIC], mask[MAX_MAGIC]; /* only the mask's bits are compared */
} Framing;

/* Each range is a stream of its own. Gives the span of each record, and in `gaps` the Ranges that
 * are in none: a cut record, or bytes skipped to find the magic again. */
bool records_frame(const Framing *framing, Source *source, const Range *ranges, size_t range_count,
                   Column *spans, RangeList *gaps, Error *error);

/* A column for each field of the records in a text column. A field past its record's end is null.
 * A full 64-bit unsigned field is TYPE_UINT, and any other integer TYPE_INT. */
void records_read(const RecordField *fields, size_t field_count, const Column *spans,
                  Column *columns);

#endif
