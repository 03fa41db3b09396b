/* Works out which bytes can start each step, so that the matcher rarely has to try and fail. */
#include "lutra/rule.h"

#include "lutra/memory.h"

static bool is_one_of(int byte, const char *set) {
    return byte > 0 && byte < END_OF_LINE && strchr(set, byte);
}

static bool can_start(const Step *step, int byte) {
    bool follows = step->bytes[byte] & BYTE_FOLLOWS;
    bool digit = byte >= '0' && byte <= '9';
    bool blank = byte == ' ' || byte == '\t';
    switch (step->kind) {
    case STEP_LITERAL:
        return byte == (uint8_t)step->literal.data[0];
    case STEP_BLANKS:
        return blank || (byte == END_OF_LINE && follows);
    case STEP_MAYBE_BLANKS:
        return blank || follows;
    case STEP_OPTION:
        return follows || (step[1 + step->span].bytes[byte] & BYTE_STARTS);
    case STEP_SHORTEST:
    case STEP_RUN:
        return (step->bytes[byte] & BYTE_IN_SET) || (step->least == 0 && follows);
    case STEP_ID:
    case STEP_UINT:
        return digit;
    case STEP_HEX:
        return digit || is_one_of(byte, "abcdefABCDEF");
    case STEP_INT:
    case STEP_DECIMAL:
    case STEP_FLOAT:
        return digit || byte == '+' || byte == '-' || byte == '.';
    case STEP_END:
        return byte == END_OF_LINE;
    default:
        return true;
    }
}

static int only_follower(const Step *step) {
    int found = -1;
    for (int byte = 0; byte < END_OF_LINE; byte++) {
        if (!(step->bytes[byte] & BYTE_IN_SET) ||
            (found >= 0 && (step->bytes[byte] & BYTE_FOLLOWS))) {
            return -1;
        }
        found = step->bytes[byte] & BYTE_FOLLOWS ? byte : found;
    }
    return found;
}

static void prepare_step(Step *step) {
    for (int byte = 0; byte <= END_OF_LINE; byte++) {
        if (step->kind != STEP_END && (step[1].bytes[byte] & BYTE_STARTS)) {
            step->bytes[byte] |= BYTE_FOLLOWS;
        }
        if (can_start(step, byte)) {
            step->bytes[byte] |= BYTE_STARTS;
        }
    }
    step->only_follower = only_follower(step);
}

void rule_prepare(Rule *rule) {
    for (size_t i = 0; i < rule->alternative_count; i++) {
        Alternative *alternative = &rule->alternatives[i];
        for (size_t at = alternative->step_count; at-- > 0;) {
            prepare_step(&alternative->steps[at]);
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
