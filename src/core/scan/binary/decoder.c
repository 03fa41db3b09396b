/* Every step is checked against the end of the bits, and against the fuel. */
#include "decoder.h"

#include <math.h>

#include "../token.h"

#define SIGN_BIT ((uint64_t)1 << 63)

static bool stop_with(BitDecoder *decoder, Stop stop) {
    decoder->stop = stop;
    return false;
}

INLINE bool advance(BitDecoder *decoder, uint64_t bits) {
    if (bits > decoder->end - decoder->at) {
        return stop_with(decoder, STOP_OVERRUN);
    }
    decoder->at += bits;
    return true;
}

/* One that does not fit is larger than any source. */
INLINE uint64_t amount_of(const BitDecoder *decoder, const BitStep *step, uint64_t unit) {
    uint64_t amount = step->amount;
    bool overflows =
        (step->from && __builtin_mul_overflow(amount, decoder->registers[step->from], &amount)) ||
        __builtin_mul_overflow(amount, unit, &amount);
    return overflows ? UINT64_MAX : amount;
}

/* The bits that end at the decoder's place, in the top of a word. */
INLINE uint64_t bits_behind(const BitDecoder *decoder, const BitStep *step) {
    uint64_t start = decoder->at - step->amount;
    const char *first = decoder->origin + start / 8;
    unsigned shift = start % 8;
    uint64_t ninth = shift ? (uint8_t)first[8] : 0;
    if (step->is_big) {
        return __builtin_bswap64(load_word(first)) << shift | ninth >> (8 - shift);
    }
    return (load_word(first) >> shift | ninth << 1 << (63 - shift)) << (64 - step->amount);
}

INLINE void store_integer(const BitDecoder *decoder, const BitStep *step, uint64_t value) {
    const Target *target = &decoder->targets[step->column];
    Int128 number = step->is_signed ? (Int128)(int64_t)value : (Int128)value;
    if (target->type == TYPE_FLOAT) {
        store_cell(target, decoder->row, float_cell((double)number));
    } else if (!is_textual(target->type) &&
               (target->narrow ? value <= INT32_MAX : int128_fits(target->type, number))) {
        store_cell(target, decoder->row, (int64_t)value);
    }
}

/* Never fails. */
INLINE bool give(BitDecoder *decoder, const BitStep *step, uint64_t value) {
    decoder->registers[step->to] = value;
    if (step->column != NO_COLUMN) {
        store_integer(decoder, step, value);
    }
    return true;
}

INLINE uint64_t updated_clock(uint64_t clock, uint64_t value, uint64_t bits) {
    uint64_t mask = bits < 64 ? ((uint64_t)1 << bits) - 1 : UINT64_MAX;
    return (clock & ~mask) + (value & mask) + ((value & mask) < (clock & mask) ? mask + 1 : 0);
}

INLINE bool read_integer(BitDecoder *decoder, const BitStep *step) {
    if (!advance(decoder, step->amount)) {
        return false;
    }
    uint64_t top = bits_behind(decoder, step);
    uint64_t value = step->is_signed ? (uint64_t)((int64_t)top >> (64 - step->amount))
                                     : top >> (64 - step->amount);
    if (step->sets_clock) {
        decoder->clock = updated_clock(decoder->clock, value, step->amount);
    }
    return give(decoder, step, value);
}

/* A column holds no infinity and no NaN. */
static bool read_ieee(BitDecoder *decoder, const BitStep *step) {
    if (!advance(decoder, step->amount)) {
        return false;
    }
    uint64_t top = bits_behind(decoder, step);
    float single;
    memcpy(&single, &(uint32_t){(uint32_t)(top >> 32)}, sizeof single);
    double value = step->amount == 32 ? single : cell_float((int64_t)top);
    if (step->writes) {
        print_float(&decoder->written, value, step->amount == 32);
    }
    if (step->column != NO_COLUMN && decoder->targets[step->column].type == TYPE_FLOAT &&
        isfinite(value)) {
        store_cell(&decoder->targets[step->column], decoder->row, float_cell(value));
    }
    return true;
}

INLINE bool read_text(BitDecoder *decoder, const BitStep *step) {
    if (decoder->at % 8) {
        return stop_with(decoder, STOP_MISPLACED);
    }
    const char *first = decoder->origin + decoder->at / 8;
    const char *nul = NULL;
    if (step->op == BIT_STRING) {
        nul = find_byte(first, decoder->origin + decoder->end / 8, 0);
    }
    if (!advance(decoder, nul ? 8 * (uint64_t)(nul - first + 1) : amount_of(decoder, step, 8))) {
        return false;
    }
    Text text =
        text_between(first, nul ? nul : find_byte(first, decoder->origin + decoder->at / 8, 0));
    if (step->writes) {
        print_string(&decoder->written, text);
    }
    if (step->column != NO_COLUMN && decoder->targets[step->column].type == TYPE_SYMBOL) {
        store_cell(&decoder->targets[step->column], decoder->row, symbol_intern_padded(text));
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

INLINE bool choose(BitDecoder *decoder, const BitStep *step) {
    uint64_t value = decoder->registers[step->from];
    const BitCase *cases =
        step->cases.count ? decoder->program->cases.items + step->cases.first : NULL;
    const BitCase *found =
        cases ? case_of(cases, step->cases.count, value ^ (step->is_signed ? SIGN_BIT : 0)) : NULL;
    if (!found && !step->has_body) {
        decoder->stop_value = value;
        return stop_with(decoder, STOP_NO_CASE);
    }
    return run_block(decoder, found ? found->body : step->body);
}

static bool repeat(BitDecoder *decoder, const BitStep *step) {
    uint64_t count = amount_of(decoder, step, 1);
    for (uint64_t round = 0; round < count; round++) {
        decoder->registers[step->to] = round;
        if (!run_block(decoder, step->body)) {
            return false;
        }
    }
    return true;
}

static bool seek(BitDecoder *decoder, const BitStep *step) {
    uint64_t place = decoder->registers[step->from];
    if (place < decoder->at || place % 8) {
        return stop_with(decoder, STOP_MISPLACED);
    }
    decoder->at = place < decoder->end ? place : decoder->end;
    return true;
}

static bool restart(BitDecoder *decoder) {
    if (decoder->at % 8) {
        return stop_with(decoder, STOP_MISPLACED);
    }
    decoder->origin += decoder->at / 8;
    decoder->end -= decoder->at;
    decoder->at = 0;
    return true;
}

static bool has_room_to_write(BitDecoder *decoder) {
    return decoder->written.length - decoder->kept <= MAX_TEXT_LENGTH ||
           stop_with(decoder, STOP_ENDLESS);
}

static bool keep_written(BitDecoder *decoder, const BitStep *step) {
    Buffer *written = &decoder->written;
    if (!has_room_to_write(decoder)) {
        return false;
    }
    memset(buffer_room(written, TEXT_PADDING), 0, TEXT_PADDING);
    Text text = {written->data + decoder->kept, written->length - decoder->kept};
    const Target *target = step->column == NO_COLUMN ? NULL : &decoder->targets[step->column];
    if (target && target->type == TYPE_TEXT) {
        store_cell(target, decoder->row, span_cell(decoder->kept, text.length));
        decoder->kept = written->length;
    } else if (target && target->type == TYPE_SYMBOL) {
        store_cell(target, decoder->row, symbol_intern_padded(text));
    }
    written->length = decoder->kept;
    return true;
}

INLINE bool run_step(BitDecoder *decoder, const BitStep *step) {
    switch (step->op) {
    case BIT_ALIGN:
        return advance(decoder, (0 - decoder->at) & (step->amount - 1));
    case BIT_SKIP:
        return advance(decoder, amount_of(decoder, step, 1));
    case BIT_INTEGER:
        return read_integer(decoder, step);
    case BIT_FLOAT:
        return read_ieee(decoder, step);
    case BIT_STRING:
    case BIT_TEXT:
        return read_text(decoder, step);
    case BIT_REPEAT:
        return repeat(decoder, step);
    case BIT_CHOOSE:
        return choose(decoder, step);
    case BIT_SET:
        return give(decoder, step, step->amount);
    case BIT_TIME:
        return give(decoder, step, decoder->clock);
    case BIT_PLACE:
        return give(decoder, step, decoder->at);
    case BIT_RESTART:
        return restart(decoder);
    case BIT_SEEK:
        return seek(decoder, step);
    case BIT_WRITE:
        buffer_add(&decoder->written, step->literal);
        return has_room_to_write(decoder);
    case BIT_NUMBER:
        print_integer(&decoder->written, decoder->registers[step->from], step);
        return has_room_to_write(decoder);
    default:
        return keep_written(decoder, step);
    }
}

bool run_block(BitDecoder *decoder, Block block) {
    decoder->fuel -= block.count + 1;
    if (decoder->fuel < 0) {
        return stop_with(decoder, STOP_ENDLESS);
    }
    const BitStep *steps = decoder->program->steps.items;
    for (uint32_t i = block.first; i < block.first + block.count; i++) {
        if (!run_step(decoder, &steps[i])) {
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
