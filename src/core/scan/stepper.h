/* Running a program's steps over bits, on one thread. */
#ifndef LUTRA_STEPPER_H
#define LUTRA_STEPPER_H

#include "lutra/steps.h"
#include "store.h"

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
} Stepper;

static inline void stepper_begin(Stepper *stepper, const char *origin, uint64_t at, uint64_t end) {
    enum { STEPS_PER_BIT = 16, STEPS_FOR_ANY = 1 << 18 };
    stepper->origin = origin;
    stepper->at = at;
    stepper->end = end;
    stepper->fuel = (int64_t)(end - at) * STEPS_PER_BIT + STEPS_FOR_ANY;
    stepper->stop = STOP_NONE;
    stepper->written.length = stepper->kept;
    memset(stepper->registers, 0, stepper->program->register_count * sizeof(uint64_t));
}

/* False, with the cause in `stop`, if it cannot be run to its end. */
bool run_block(Stepper *stepper, Block block);

/* These add a value as a C program would spell it. A negative number in another base than 10 is in
 * two's complement, and a float has the fewest digits that read back equal. */
void spell_integer(Buffer *buffer, uint64_t value, const BitStep *step);
void spell_float(Buffer *buffer, double value, bool is_single);
void spell_string(Buffer *buffer, Text text);

#endif
