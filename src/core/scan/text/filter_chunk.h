/* The filtered scan of one chunk. */
#ifndef LUTRA_FILTER_CHUNK_H
#define LUTRA_FILTER_CHUNK_H

#include "../chunk_buffer.h"
#include "lutra/filtered_scan.h"

/* A sieve's columns: its kept fields, the fields and names of its rule, and its lines. The outline
 * comes after the sieves, as one that keeps nothing and has the rule of the whole line. */
static inline Sieve sieve_at(const ScanFilter *filter, size_t index) {
    return index < filter->sieve_count ? filter->sieves[index] : (Sieve){.rule = filter->rule};
}

static inline size_t columns_of(const Sieve *sieve) {
    return sieve->kept_count + (sieve->rule ? sieve->rule->field_count + 1 : 0) + 1;
}

static inline Field column_at(const Rule *rule, const Sieve *sieve, size_t column) {
    if (column == columns_of(sieve) - 1) {
        return (Field){TYPE_TEXT, WIDTH_WIDE, false};
    }
    bool is_kept = column < sieve->kept_count;
    const Rule *owner = is_kept ? rule : sieve->rule;
    size_t field = is_kept ? sieve->kept[column] : column - sieve->kept_count;
    return field < owner->field_count ? owner->fields[field]
                                      : (Field){TYPE_SYMBOL, WIDTH_NARROW, true};
}

/* Fills a new chunk buffer for each sieve, and then the outline's. `serial` tells this filter from
 * others.
 */
Tally filter_chunk(const ScanFilter *filter, uint32_t serial, const Source *source, Range chunk,
                   ChunkBuffer *buffers);

#endif
