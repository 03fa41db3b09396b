/* The tuned reader of the commonest line in any scheduler trace:
 *
 *   prev_comm=A prev_pid=1 prev_prio=120 prev_state=S ==> next_comm=B next_pid=2 next_prio=120
 *
 * It accepts only single spaces between fields and names without "=". Within those bounds it gives
 * what the equivalent template gives, and it declines everything else. */
#include "match.h"

enum { PREV_COMM, PREV_TID, PREV_PRIO, PREV_STATE, NEXT_COMM, NEXT_TID, NEXT_PRIO };

/* `key` is a string constant, so the comparison compiles to a few word loads. */
static inline const char *after_key(const char *at, const char *end, Text key) {
    bool found = at && (size_t)(end - at) >= key.length && memcmp(at, key.data, key.length) == 0;
    return found ? at + key.length : NULL;
}

/* Reads up to `key`, which starts with a space and ends in the first "=" from here on. */
static inline const char *read_until(const char *at, const char *end, Text key, Text *text) {
    size_t equals = key.length - 1;
    const char *sign = at ? find_byte(at, end, '=') : end;
    if (sign == end || (size_t)(sign - at) <= equals) {
        return NULL;
    }
    const char *stop = sign - equals;
    *text = text_between(at, stop);
    return is_blank(stop[-1]) ? NULL : after_key(stop, end, key);
}

static inline const char *read_thread(const char *at, const char *end, Text pid_key, Text prio_key,
                                      Capture *name) {
    Capture *tid = name + 1;
    Capture *prio = name + 2;
    at = read_until(at, end, pid_key, &name->text);
    const char *after = at ? read_uint(at, end, INT32_MAX, &tid->cell) : NULL;
    tid->text = text_between(at, after ? after : at);
    at = after_key(after, end, prio_key);
    after = at ? read_int(at, end, &prio->cell) : NULL;
    prio->text = text_between(at, after ? after : at);
    return after;
}

static inline const char *read_state(const char *at, const char *end, Text *state) {
    if (!at) {
        return NULL;
    }
    const char *stop = at;
    while (stop < end && !is_blank(*stop)) {
        stop++;
    }
    *state = text_between(at, stop);
    return stop > at ? stop : NULL;
}

const char *read_sched_switch(const Step *step, const char *at, const char *end,
                              Capture *captures) {
    for (size_t i = 0; i < SCHED_SWITCH_FIELDS; i++) {
        captures[i] = (Capture){.field = step->fields[i]};
    }
    at = read_thread(after_key(at, end, TEXT("prev_comm=")), end, TEXT(" prev_pid="),
                     TEXT(" prev_prio="), &captures[PREV_COMM]);
    at = read_state(after_key(at, end, TEXT(" prev_state=")), end, &captures[PREV_STATE].text);
    at = read_thread(after_key(at, end, TEXT(" ==> next_comm=")), end, TEXT(" next_pid="),
                     TEXT(" next_prio="), &captures[NEXT_COMM]);
    /* Vendors append fields of their own. */
    return at && (at == end || is_blank(*at)) ? end : NULL;
}

bool has_long_number(const Capture *captures) {
    enum { SURE_LENGTH = 9 };
    return captures[PREV_TID].text.length > SURE_LENGTH ||
           captures[PREV_PRIO].text.length > SURE_LENGTH ||
           captures[NEXT_TID].text.length > SURE_LENGTH ||
           captures[NEXT_PRIO].text.length > SURE_LENGTH;
}
