/* The step machine. Only options and shortest fields leave a choice to come back to, and steps
 * never loop, so the stack of choices is no deeper than the template is long. */
#include "match.h"

#include "lutra/fields.h"

/* Coming back to a choice costs the bytes that were read since, and a few more. */
enum { BUDGET_PER_LINE = 1 << 16, BUDGET_PER_BYTE = 64, COST_OF_RETRY = 8 };

typedef struct {
    const Step *step;
    const char *at;    /* where the step ended */
    const char *start; /* of a shortest field */
    Capture *capture;  /* the first that was not yet made */
} Choice;

/* Every function on it is inlined, so that it lives in registers. */
typedef struct {
    const Step *step;
    const char *at, *end;
    Capture *capture; /* the next to make */
    Choice *top;
} Machine;

INLINE uint8_t meaning(const Step *step, const char *at, const char *end) {
    return step->bytes[at < end ? (uint8_t)*at : END_OF_LINE];
}

/* The first place from `at` on where a shortest field could end. */
INLINE const char *next_stop(const Step *step, const char *at, const char *end) {
    if (step->only_follower != MANY_FOLLOWERS) {
        at = step->only_follower == END_OF_LINE ? end
                                                : find_byte(at, end, (char)step->only_follower);
    }
    while (at < end && (step->bytes[(uint8_t)*at] & (BYTE_IN_SET | BYTE_FOLLOWS)) == BYTE_IN_SET) {
        at++;
    }
    return meaning(step, at, end) & BYTE_FOLLOWS ? at : NULL;
}

INLINE const char *capture(Machine *machine, const char *start, const char *after, int64_t cell) {
    const Step *step = machine->step;
    if (after) {
        *machine->capture++ = (Capture){text_between(start, after), cell, step->field, step->place};
    }
    return after;
}

INLINE const char *capture_number(Machine *machine, Match *match) {
    int64_t cell = 0;
    const char *after = read_number(machine->step, machine->at, machine->end, &cell);
    if (!after && (meaning(machine->step, machine->at, machine->end) & BYTE_STARTS)) {
        match->fragile = true;
    }
    return capture(machine, machine->at, after, cell);
}

/* It may have declined for a number's size, or would have for other digits. */
INLINE const char *extract_switch(Machine *machine, Match *match) {
    const char *after =
        read_sched_switch(machine->step, machine->at, machine->end, machine->capture);
    match->fragile |= !after && machine->capture->text.data;
    match->fragile |= has_long_number(machine->capture);
    machine->capture += SCHED_SWITCH_FIELDS;
    return after;
}

INLINE const char *end_shortest(Machine *machine, const char *start, const char *from) {
    const Step *step = machine->step;
    const char *stop = next_stop(step, from, machine->end);
    if (stop && (meaning(step, stop, machine->end) & BYTE_IN_SET)) {
        *machine->top++ = (Choice){step, stop, start, machine->capture};
    }
    return capture(machine, start, stop, 0);
}

INLINE const char *read_run(const Step *step, const char *start, const char *end, size_t most) {
    const char *at = start;
    end = start + min_size(most, (size_t)(end - start));
    while (at < end && (step->bytes[(uint8_t)*at] & BYTE_IN_SET)) {
        at++;
    }
    return (size_t)(at - start) >= step->least ? at : NULL;
}

INLINE const char *begin_shortest(Machine *machine) {
    const Step *step = machine->step;
    const char *from =
        step->least ? read_run(step, machine->at, machine->end, step->least) : machine->at;
    return from ? end_shortest(machine, machine->at, from) : NULL;
}

INLINE const char *begin_option(Machine *machine) {
    const Step *step = machine->step;
    uint8_t next = meaning(step, machine->at, machine->end);
    if (!(next & BYTE_FOLLOWS)) {
        machine->step += step->span;
    } else if (next & BYTE_SKIPS) {
        *machine->top++ = (Choice){step, machine->at, NULL, machine->capture};
    }
    return machine->at;
}

/* Where the current step ends, or NULL. */
INLINE const char *run_step(Machine *machine, Match *match) {
    const Step *step = machine->step;
    const char *at = machine->at;
    const char *end = machine->end;
    switch (step->kind) {
    case STEP_LITERAL:
        return read_literal(at, end, step->literal);
    case STEP_BLANKS:
        return read_blanks(at, end);
    case STEP_MAYBE_BLANKS:
        return skip_blanks(at, end);
    case STEP_OPTION:
        return begin_option(machine);
    case STEP_SHORTEST:
        return begin_shortest(machine);
    case STEP_RUN:
        return capture(machine, at, read_run(step, at, end, step->most), 0);
    case STEP_REST:
        return capture(machine, at, end, 0);
    case STEP_BLOCK:
        return meaning(step, at, end) & BYTE_STARTS
                   ? capture(machine, at, skip_brackets(at, end, '"'), 0)
                   : NULL;
    case STEP_SCHED_SWITCH:
        return extract_switch(machine, match);
    case STEP_END:
        return NULL;
    default:
        return capture_number(machine, match);
    }
}

/* Most fields are followed by a short literal, blanks or both. Running those here saves a turn of
 * the loop for each. */
INLINE const char *run_separators(Machine *machine, const char *at) {
    const Step *step = machine->step;
    machine->at = at;
    if (step->then_mask) {
        size_t length = step[1].literal.length;
        if ((load_word(at) & step->then_mask) != step->then_word ||
            (size_t)(machine->end - at) < length) {
            return NULL;
        }
        at += length;
        machine->step++;
    }
    if (step->then_blanks) {
        machine->step++;
        return read_blanks(at, machine->end);
    }
    return at;
}

/* Takes the other way at the latest choice: skips the option, or lengthens the field. */
INLINE const char *retry(Machine *machine, int64_t *budget) {
    Choice choice = *--machine->top;
    *budget -= COST_OF_RETRY + (machine->at - choice.at);
    machine->step = choice.step;
    machine->at = choice.at;
    machine->capture = choice.capture;
    if (!choice.start) {
        machine->step += choice.step->span;
        return choice.at;
    }
    return end_shortest(machine, choice.start, choice.at + 1);
}

INLINE bool match_steps(const Alternative *alternative, Text line, Match *match, int64_t *budget) {
    Choice choices[MAX_STEPS];
    Machine machine = {alternative->steps, line.data, line.data + line.length, match->captures,
                       choices};
    for (;; machine.step++) {
        if (machine.step->kind == STEP_END && machine.at == machine.end) {
            match->count = (size_t)(machine.capture - match->captures);
            return true;
        }
        const char *after = run_step(&machine, match);
        while (!after || !(after = run_separators(&machine, after))) {
            /* A field that found no end has read to the end of the line. */
            bool exhausted =
                (machine.step->kind == STEP_SHORTEST || machine.step->kind == STEP_BLOCK) &&
                (machine.top == choices || machine.top[-1].step != machine.step);
            *budget -= exhausted ? machine.end - machine.at : 0;
            if (machine.top == choices || *budget < 0) {
                return false;
            }
            after = retry(&machine, budget);
        }
        machine.at = after;
    }
}

const Alternative *match_line(const Rule *rule, Text line, Symbol by, Match *match) {
    int64_t budget = BUDGET_PER_LINE + BUDGET_PER_BYTE * (int64_t)line.length;
    match->fragile = false;
    uint64_t candidates = rule->starting[line.length ? (uint8_t)line.data[0] : END_OF_LINE];
    for (; candidates && budget >= 0; candidates &= candidates - 1) {
        /* The last bit stands for all the alternatives from there on. */
        size_t at = (size_t)__builtin_ctzll(candidates);
        for (size_t end = at < 63 ? at + 1 : rule->alternative_count; at < end && budget >= 0;
             at++) {
            const Alternative *next = &rule->alternatives[at];
            if ((!next->when || next->when == by) && match_steps(next, line, match, &budget)) {
                return next;
            }
        }
    }
    match->fragile |= budget < 0;
    return NULL;
}
