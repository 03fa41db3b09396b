/* The bit decoder, which runs a program's steps, on one thread. */
#ifndef LUTRA_DECODER_H
#define LUTRA_DECODER_H

#include "../target.h"
#include "lutra/bit_decoder.h"

typedef struct {
    const Program *program;
    const char *origin; /* in a source, so that what follows `end` can be loaded */
    uint64_t at, end;   /* in bits from there */
    uint64_t clock;
    int64_t fuel; /* steps that may still run */
    Stop stop;
    uint64_t stop_value;
    const Target *targets;
    size_t row;
    Buffer written; /* what is kept as spans, and then what is being written */
    size_t kept;
    uint64_t registers[MAX_REGISTERS];
} BitDecoder;

static inline void decoder_begin(BitDecoder *decoder, const char *origin, uint64_t at,
                                 uint64_t end) {
    enum { STEPS_PER_BIT = 16, STEPS_FOR_ANY = 1 << 18 };
    decoder->origin = origin;
    decoder->at = at;
    decoder->end = end;
    decoder->fuel = (int64_t)(end - at) * STEPS_PER_BIT + STEPS_FOR_ANY;
    decoder->stop = STOP_NONE;
    decoder->written.length = decoder->kept;
    memset(decoder->registers, 0, decoder->program->register_count * sizeof(uint64_t));
}

/* False, with the cause in `stop`, if it cannot be run to its end. */
bool run_block(BitDecoder *decoder, Block block);

/* These add a value as a C program would print it. A negative number in another base than 10 is in
 * two's complement, and a float has the fewest digits that read back equal. */
void print_integer(Buffer *buffer, uint64_t value, const BitStep *step);
void print_float(Buffer *buffer, double value, bool is_single);
void print_string(Buffer *buffer, Text text);

#endif
