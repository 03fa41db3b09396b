/* Every step is checked against the end of the bits, and against the fuel. */
#include "stepper.h"

#define SIGN_BIT ((uint64_t)1 << 63)

static bool stop_with(Stepper *stepper, Stop stop) {
    stepper->stop = stop;
    return false;
}

INLINE bool advance(Stepper *stepper, uint64_t bits) {
    if (bits > stepper->end - stepper->at) {
        return stop_with(stepper, STOP_OVERRUN);
    }
    stepper->at += bits;
    return true;
}

/* One that does not fit is larger than any source. */
INLINE uint64_t amount_of(const Stepper *stepper, const BitStep *step, uint64_t unit) {
    uint64_t amount = step->amount;
    bool overflows =
        (step->from && __builtin_mul_overflow(amount, stepper->registers[step->from], &amount)) ||
        __builtin_mul_overflow(amount, unit, &amount);
    return overflows ? UINT64_MAX : amount;
}

/* The bits that end at the stepper's place, in the top of a word. */
INLINE uint64_t bits_behind(const Stepper *stepper, const BitStep *step) {
    uint64_t start = stepper->at - step->amount;
    const char *first = stepper->origin + start / 8;
    unsigned shift = start % 8;
    uint64_t ninth = shift ? (uint8_t)first[8] : 0;
    if (step->is_big) {
        return __builtin_bswap64(load_word(first)) << shift | ninth >> (8 - shift);
    }
    return (load_word(first) >> shift | ninth << 1 << (63 - shift)) << (64 - step->amount);
}

INLINE void store_integer(const Stepper *stepper, const BitStep *step, uint64_t value) {
    const Target *target = &stepper->targets[step->column];
    Int128 number = step->is_signed ? (Int128)(int64_t)value : (Int128)value;
    if (target->type == TYPE_FLOAT) {
        store_cell(target, stepper->row, float_cell((double)number));
    } else if (!is_textual(target->type) &&
               (target->narrow ? value <= INT32_MAX : int128_fits(target->type, number))) {
        store_cell(target, stepper->row, (int64_t)value);
    }
}

/* Never fails. */
INLINE bool give(Stepper *stepper, const BitStep *step, uint64_t value) {
    stepper->registers[step->to] = value;
    if (step->column != NO_COLUMN) {
        store_integer(stepper, step, value);
    }
    return true;
}

INLINE uint64_t updated_clock(uint64_t clock, uint64_t value, uint64_t bits) {
    uint64_t mask = bits < 64 ? ((uint64_t)1 << bits) - 1 : UINT64_MAX;
    return (clock & ~mask) + (value & mask) + ((value & mask) < (clock & mask) ? mask + 1 : 0);
}

INLINE bool read_integer(Stepper *stepper, const BitStep *step) {
    if (!advance(stepper, step->amount)) {
        return false;
    }
    uint64_t top = bits_behind(stepper, step);
    uint64_t value = step->is_signed ? (uint64_t)((int64_t)top >> (64 - step->amount))
                                     : top >> (64 - step->amount);
    if (step->sets_clock) {
        stepper->clock = updated_clock(stepper->clock, value, step->amount);
    }
    return give(stepper, step, value);
}

/* A column holds no infinity and no NaN. */
static bool read_ieee(Stepper *stepper, const BitStep *step) {
    if (!advance(stepper, step->amount)) {
        return false;
    }
    uint64_t top = bits_behind(stepper, step);
    float single;
    memcpy(&single, &(uint32_t){(uint32_t)(top >> 32)}, sizeof single);
    double value = step->amount == 32 ? single : cell_float((int64_t)top);
    if (step->writes) {
        spell_float(&stepper->written, value, step->amount == 32);
    }
    if (step->column != NO_COLUMN && stepper->targets[step->column].type == TYPE_FLOAT &&
        isfinite(value)) {
        store_cell(&stepper->targets[step->column], stepper->row, float_cell(value));
    }
    return true;
}

INLINE bool read_text(Stepper *stepper, const BitStep *step) {
    if (stepper->at % 8) {
        return stop_with(stepper, STOP_MISPLACED);
    }
    const char *first = stepper->origin + stepper->at / 8;
    const char *nul = NULL;
    if (step->op == BIT_STRING) {
        nul = find_byte(first, stepper->origin + stepper->end / 8, 0);
    }
    if (!advance(stepper, nul ? 8 * (uint64_t)(nul - first + 1) : amount_of(stepper, step, 8))) {
        return false;
    }
    Text text =
        text_between(first, nul ? nul : find_byte(first, stepper->origin + stepper->at / 8, 0));
    if (step->writes) {
        spell_string(&stepper->written, text);
    }
    if (step->column != NO_COLUMN && stepper->targets[step->column].type == TYPE_SYMBOL) {
        store_cell(&stepper->targets[step->column], stepper->row, symbol_intern_padded(text));
    }
    return true;
}

/* Values are often numbered in a row, so that place is tried before a search. */
INLINE const BitCase *case_of(const BitCase *cases, size_t count, uint64_t value) {
    if (count > 0 && value - cases->low < count && cases[value - cases->low].low == value) {
        return &cases[value - cases->low];
    }
    const BitCase *end = cases + count;
    while (count > 0) {
        size_t half = count / 2;
        bool is_after = value > cases[half].high;
        cases += is_after ? half + 1 : 0;
        count = is_after ? count - half - 1 : half;
    }
    return cases < end && value >= cases->low ? cases : NULL;
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than MAX_STEP_DEPTH */

INLINE bool choose(Stepper *stepper, const BitStep *step) {
    uint64_t value = stepper->registers[step->from];
    const BitCase *cases =
        step->cases.count ? stepper->program->cases.items + step->cases.first : NULL;
    const BitCase *found =
        cases ? case_of(cases, step->cases.count, value ^ (step->is_signed ? SIGN_BIT : 0)) : NULL;
    if (!found && !step->has_body) {
        stepper->stop_value = value;
        return stop_with(stepper, STOP_NO_CASE);
    }
    return run_block(stepper, found ? found->body : step->body);
}

static bool repeat(Stepper *stepper, const BitStep *step) {
    uint64_t count = amount_of(stepper, step, 1);
    for (uint64_t round = 0; round < count; round++) {
        stepper->registers[step->to] = round;
        if (!run_block(stepper, step->body)) {
            return false;
        }
    }
    return true;
}

static bool seek(Stepper *stepper, const BitStep *step) {
    uint64_t place = stepper->registers[step->from];
    if (place < stepper->at || place % 8) {
        return stop_with(stepper, STOP_MISPLACED);
    }
    stepper->at = place < stepper->end ? place : stepper->end;
    return true;
}

static bool restart(Stepper *stepper) {
    if (stepper->at % 8) {
        return stop_with(stepper, STOP_MISPLACED);
    }
    stepper->origin += stepper->at / 8;
    stepper->end -= stepper->at;
    stepper->at = 0;
    return true;
}

static bool has_room_to_write(Stepper *stepper) {
    return stepper->written.length - stepper->kept <= MAX_TEXT_LENGTH ||
           stop_with(stepper, STOP_ENDLESS);
}

static bool keep_written(Stepper *stepper, const BitStep *step) {
    Buffer *written = &stepper->written;
    if (!has_room_to_write(stepper)) {
        return false;
    }
    memset(buffer_room(written, TEXT_PADDING), 0, TEXT_PADDING);
    Text text = {written->data + stepper->kept, written->length - stepper->kept};
    const Target *target = step->column == NO_COLUMN ? NULL : &stepper->targets[step->column];
    if (target && target->type == TYPE_TEXT) {
        store_cell(target, stepper->row, span_cell(stepper->kept, text.length));
        stepper->kept = written->length;
    } else if (target && target->type == TYPE_SYMBOL) {
        store_cell(target, stepper->row, symbol_intern_padded(text));
    }
    written->length = stepper->kept;
    return true;
}

INLINE bool run_step(Stepper *stepper, const BitStep *step) {
    switch (step->op) {
    case BIT_ALIGN:
        return advance(stepper, (0 - stepper->at) & (step->amount - 1));
    case BIT_SKIP:
        return advance(stepper, amount_of(stepper, step, 1));
    case BIT_INTEGER:
        return read_integer(stepper, step);
    case BIT_FLOAT:
        return read_ieee(stepper, step);
    case BIT_STRING:
    case BIT_TEXT:
        return read_text(stepper, step);
    case BIT_REPEAT:
        return repeat(stepper, step);
    case BIT_CHOOSE:
        return choose(stepper, step);
    case BIT_SET:
        return give(stepper, step, step->amount);
    case BIT_TIME:
        return give(stepper, step, stepper->clock);
    case BIT_PLACE:
        return give(stepper, step, stepper->at);
    case BIT_RESTART:
        return restart(stepper);
    case BIT_SEEK:
        return seek(stepper, step);
    case BIT_WRITE:
        buffer_add(&stepper->written, step->literal);
        return has_room_to_write(stepper);
    case BIT_NUMBER:
        spell_integer(&stepper->written, stepper->registers[step->from], step);
        return has_room_to_write(stepper);
    default:
        return keep_written(stepper, step);
    }
}

bool run_block(Stepper *stepper, Block block) {
    stepper->fuel -= block.count + 1;
    if (stepper->fuel < 0) {
        return stop_with(stepper, STOP_ENDLESS);
    }
    const BitStep *steps = stepper->program->steps.items;
    for (uint32_t i = block.first; i < block.first + block.count; i++) {
        if (!run_step(stepper, &steps[i])) {
            return false;
        }
    }
    return true;
}

/* NOLINTEND(misc-no-recursion) */

void program_free(Program *program) {
    LIST_FREE(&program->steps);
    LIST_FREE(&program->cases);
    LIST_FREE(&program->routines);
}
