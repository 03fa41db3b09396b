/* The step machine. Only options and shortest fields leave a choice to come back to, and steps
 * never loop, so the stack of choices is no deeper than the template is long. */
#include "match.h"

#include "lutra/parallel.h"
#include "token.h"

/* Coming back to a choice costs the bytes that were read since, and a few more. */
enum { BUDGET_PER_LINE = 1 << 16, BUDGET_PER_BYTE = 64, COST_OF_RETRY = 8 };

typedef struct {
    const Step *step;
    const char *at;    /* where the step ended */
    const char *start; /* of a shortest field */
    uint64_t present;
} Choice;

typedef struct {
    const Step *step;
    const char *at, *end;
    uint64_t present;
    Capture *captures;
    Choice *choices, *top;
} Machine;

static inline uint8_t meaning(const Step *step, const char *at, const char *end) {
    return step->bytes[at < end ? (uint8_t)*at : END_OF_LINE];
}

/* The first place from `at` on where a shortest field could end. */
static inline const char *next_stop(const Step *step, const char *at, const char *end) {
    if (step->only_follower >= 0) {
        at = memchr(at, step->only_follower, (size_t)(end - at));
        if (at) {
            return at;
        }
        at = end;
    }
    while (at < end && (step->bytes[(uint8_t)*at] & (BYTE_IN_SET | BYTE_FOLLOWS)) == BYTE_IN_SET) {
        at++;
    }
    return meaning(step, at, end) & BYTE_FOLLOWS ? at : NULL;
}

static inline const char *capture_text(Machine *machine, const char *start, const char *after) {
    if (after) {
        machine->captures[machine->step->field].text = text_between(start, after);
    }
    return after;
}

static inline const char *end_shortest(Machine *machine, const char *start, const char *from) {
    const Step *step = machine->step;
    const char *stop = next_stop(step, from, machine->end);
    if (stop && (meaning(step, stop, machine->end) & BYTE_IN_SET)) {
        *machine->top++ = (Choice){step, stop, start, machine->present};
    }
    return capture_text(machine, start, stop);
}

static inline const char *read_run(const Step *step, const char *start, const char *end,
                                   size_t most) {
    const char *at = start;
    end = start + min_size(most, (size_t)(end - start));
    while (at < end && (step->bytes[(uint8_t)*at] & BYTE_IN_SET)) {
        at++;
    }
    return (size_t)(at - start) >= step->least ? at : NULL;
}

static inline const char *begin_shortest(Machine *machine) {
    const Step *step = machine->step;
    const char *from = read_run(step, machine->at, machine->end, step->least);
    return from ? end_shortest(machine, machine->at, from) : NULL;
}

static inline const char *begin_option(Machine *machine) {
    const Step *step = machine->step;
    if (!(meaning(step, machine->at, machine->end) & BYTE_FOLLOWS)) {
        machine->step += step->span;
    } else if (meaning(step + 1 + step->span, machine->at, machine->end) & BYTE_STARTS) {
        *machine->top++ = (Choice){step, machine->at, NULL, machine->present};
    }
    return machine->at;
}

static inline const char *extract_switch(Machine *machine, Match *match) {
    match->present = machine->present;
    const char *after = read_sched_switch(machine->step, machine->at, machine->end, match);
    machine->present = match->present;
    return after;
}

/* Where the current step ends, or NULL. */
static inline const char *run_step(Machine *machine, Match *match) {
    const Step *step = machine->step;
    const char *at = machine->at;
    const char *end = machine->end;
    int64_t *cell = &machine->captures[step->field].cell;
    switch (step->kind) {
    case STEP_LITERAL:
        return read_literal(at, end, step->literal);
    case STEP_BLANKS:
        return at == end || is_blank(*at) ? skip_blanks(at, end) : NULL;
    case STEP_MAYBE_BLANKS:
        return skip_blanks(at, end);
    case STEP_OPTION:
        return begin_option(machine);
    case STEP_SHORTEST:
        return begin_shortest(machine);
    case STEP_RUN:
        return capture_text(machine, at, read_run(step, at, end, step->most));
    case STEP_REST:
        return capture_text(machine, at, end);
    case STEP_ID:
        return read_uint(at, end, INT32_MAX, cell);
    case STEP_INT:
        return read_int(at, end, cell);
    case STEP_UINT:
        return read_uint(at, end, UINT64_MAX, cell);
    case STEP_HEX:
        return read_hex(at, end, cell);
    case STEP_FLOAT:
        return read_float(at, end, cell);
    case STEP_DECIMAL:
        return read_decimal(at, end, step->scale, step->least, cell);
    case STEP_SCHED_SWITCH:
        return extract_switch(machine, match);
    default:
        return at == end ? end : NULL;
    }
}

/* Takes the other way at the latest choice: skips the option, or lengthens the field. */
static inline const char *retry(Machine *machine, int64_t *budget) {
    Choice choice = *--machine->top;
    *budget -= COST_OF_RETRY + (machine->at - choice.at);
    machine->step = choice.step;
    machine->at = choice.at;
    machine->present = choice.present;
    if (!choice.start) {
        machine->step += choice.step->span;
        return choice.at;
    }
    return end_shortest(machine, choice.start, choice.at + 1);
}

static inline bool match_steps(const Step *steps, Text line, Match *match, int64_t *budget) {
    Choice choices[MAX_STEPS];
    Machine machine = {steps, line.data, line.data + line.length, 0, match->captures, choices,
                       choices};
    for (;; machine.step++) {
        const Step *step = machine.step;
        const char *after = run_step(&machine, match);
        if (after && step->kind == STEP_END) {
            match->present = machine.present;
            return true;
        }
        while (!after) {
            /* A field that found no end has read to the end of the line. */
            *budget -= step->kind == STEP_SHORTEST ? machine.end - machine.at : 0;
            if (machine.top == machine.choices || *budget < 0) {
                return false;
            }
            step = machine.top[-1].step;
            after = retry(&machine, budget);
        }
        machine.present |= (uint64_t)1 << step->field;
        machine.at = after;
    }
}

const Alternative *match_line(const Rule *rule, Text line, Symbol by, Match *match) {
    int64_t budget = BUDGET_PER_LINE + BUDGET_PER_BYTE * (int64_t)line.length;
    const Alternative *last = rule->alternatives + rule->alternative_count;
    for (const Alternative *next = rule->alternatives; next < last && budget >= 0; next++) {
        if ((!next->when || next->when == by) &&
            (meaning(next->steps, line.data, line.data + line.length) & BYTE_STARTS) &&
            match_steps(next->steps, line, match, &budget)) {
            return next;
        }
    }
    return NULL;
}
