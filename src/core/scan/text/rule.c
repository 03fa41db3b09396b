/* Works out which bytes can start each step, so that the matcher rarely has to try and fail. */
#include "lutra/rule.h"

#include "lutra/memory.h"

static void mark(Step *step, const char *bytes) {
    for (; *bytes; bytes++) {
        step->bytes[(uint8_t)*bytes] |= BYTE_STARTS;
    }
}

/* Gives the meaning `to` to each byte that has one of the meanings `from` for the other step. */
static inline void inherit(Step *step, uint8_t to, const Step *other, uint8_t from) {
    for (size_t byte = 0; byte <= END_OF_LINE; byte++) {
        step->bytes[byte] |= other->bytes[byte] & from ? to : 0;
    }
}

static void mark_starts(Step *step) {
    switch (step->kind) {
    case STEP_LITERAL:
        step->bytes[(uint8_t)step->literal.data[0]] |= BYTE_STARTS;
        break;
    case STEP_BLANKS:
        mark(step, " \t");
        step->bytes[END_OF_LINE] |= step[1].bytes[END_OF_LINE] & BYTE_STARTS;
        break;
    case STEP_MAYBE_BLANKS:
        mark(step, " \t");
        inherit(step, BYTE_STARTS, step + 1, BYTE_STARTS);
        break;
    case STEP_OPTION:
        inherit(step, BYTE_STARTS, step + 1, BYTE_STARTS);
        inherit(step, BYTE_STARTS | BYTE_SKIPS, step + 1 + step->span, BYTE_STARTS);
        break;
    case STEP_SHORTEST:
    case STEP_RUN:
        inherit(step, BYTE_STARTS, step, step->least ? BYTE_IN_SET : BYTE_IN_SET | BYTE_FOLLOWS);
        break;
    case STEP_BLOCK:
        mark(step, "([{");
        break;
    case STEP_ID:
    case STEP_UINT:
    case STEP_CLOCK:
    case STEP_ISO8601:
        mark(step, "0123456789");
        break;
    case STEP_HEX:
        mark(step, "0123456789abcdefABCDEF");
        break;
    case STEP_INT:
    case STEP_DECIMAL:
    case STEP_FLOAT:
        mark(step, "0123456789+-.");
        break;
    case STEP_END:
        step->bytes[END_OF_LINE] |= BYTE_STARTS;
        break;
    default:
        memset(step->bytes, BYTE_STARTS, sizeof step->bytes);
    }
}

static int only_follower(const Step *step) {
    int found = END_OF_LINE;
    for (int byte = 0; byte < END_OF_LINE; byte++) {
        bool follows = step->bytes[byte] & BYTE_FOLLOWS;
        if (!(step->bytes[byte] & BYTE_IN_SET) || (follows && found != END_OF_LINE)) {
            return MANY_FOLLOWERS;
        }
        found = follows ? byte : found;
    }
    return found;
}

static void note_separators(Step *step) {
    const Step *next = step + 1;
    if (next->kind == STEP_LITERAL && next->literal.length <= sizeof step->then_word) {
        memcpy(&step->then_word, next->literal.data, next->literal.length);
        memset(&step->then_mask, 0xff, next->literal.length);
        next++;
    }
    step->then_blanks = next->kind == STEP_BLANKS;
}

static bool is_digit_blind(const Step *step) {
    for (int digit = '0'; digit <= '9'; digit++) {
        if (memchr(step->literal.data, digit, step->literal.length) ||
            ((step->bytes[digit] ^ step->bytes['0']) & BYTE_IN_SET)) {
            return false;
        }
    }
    return step->kind != STEP_HEX;
}

static void prepare_step(Step *step) {
    if (step->kind != STEP_END) {
        inherit(step, BYTE_FOLLOWS, step + 1, BYTE_STARTS);
        note_separators(step);
    }
    mark_starts(step);
    step->only_follower = step->kind == STEP_SHORTEST ? only_follower(step) : MANY_FOLLOWERS;
}

void rule_prepare(Rule *rule) {
    static uint32_t serial;
    rule->serial = ++serial;
    bool blind = true;
    for (size_t i = 0; i < rule->alternative_count; i++) {
        Alternative *alternative = &rule->alternatives[i];
        for (size_t at = alternative->step_count; at-- > 0;) {
            Step *step = &alternative->steps[at];
            step->place = (uint8_t)at;
            blind = blind && (step->kind == STEP_END || is_digit_blind(step));
            prepare_step(step);
        }
        rule->digit_blind += blind;
        for (size_t byte = 0; byte <= END_OF_LINE; byte++) {
            uint64_t starts = (alternative->steps->bytes[byte] & BYTE_STARTS) != 0;
            rule->starting[byte] |= starts << (i < 63 ? i : 63);
        }
    }
}

void rule_free(Rule *rule) {
    for (size_t i = 0; i < rule->alternative_count; i++) {
        memory_free(rule->alternatives[i].steps);
    }
    memory_free(rule->alternatives);
    *rule = (Rule){0};
}
