/* All that is known during a rehearsal. Offers, rows, moves and rounds count from 1; 0 is none. */
#ifndef LUTRA_STAGE_H
#define LUTRA_STAGE_H

#include "lutra/rehearsal.h"

/* An offer is in several queues at once, by a link for each: first those of its channels. */
enum { IN_HANDLE = CHANNELS, IN_RUNNER, LINKS };

typedef struct {
    int32_t before, after;
} Link;

typedef struct {
    int32_t first, last;
} Queue;

/* A give or a take, from when it is made until it has been met and waited for. */
typedef struct {
    Turn turn;
    uint32_t age; /* lower is older */
    bool is_met, is_held;
    Link links[LINKS];
} Offer;

typedef struct {
    Queue gives, takes;
} Channel;

typedef struct {
    Queue offers;
    size_t finished; /* that are still filed here, and older than all in the queue */
} Handle;

typedef struct {
    Turn first, largest, tightest; /* to arrive, of the loads, and of the rooms */
    int32_t arrived;
    int32_t waiting; /* the latest runner to wait here, plus 1 */
    int32_t absent;  /* no runner before this one is */
} Round;

typedef enum { RUNNER_READY, RUNNER_WAITING, RUNNER_CLASHED, RUNNER_DONE } RunnerState;

typedef struct {
    RunnerState state;
    Turn turn;       /* what it does now; no row once its steps are over */
    bool has_begun;  /* that move, or the end */
    int32_t awaited; /* an offer */
    Queue held;
    int32_t rounds; /* how many it has arrived at */
    bool is_listed; /* among those who wait in the latest */
    int32_t waits_after;
} Runner;

typedef LIST_OF(int32_t) Numbers;

typedef struct {
    const Move *moves;
    Runner *runners;
    size_t runner_count;
    Numbers woken; /* runners, in the order of their next turns */
    LIST_OF(Offer) offers;
    Numbers spare; /* offers */
    uint32_t age;
    Channel *channels;
    Handle *handles;
    LIST_OF(Round) rounds;
    Outcomes outcomes;
} Stage;

static inline const Move *move_of(const Stage *stage, Turn turn) {
    return &stage->moves[turn.move - 1];
}

static inline Offer *offer_at(const Stage *stage, int32_t number) {
    return &stage->offers.items[number - 1];
}

static inline void note(Stage *stage, OutcomeKind kind, Turn turn, Turn other, int32_t round) {
    LIST_ADD(&stage->outcomes, (Outcome){kind, turn, other, -1, round});
}

static inline void wake(Stage *stage, int32_t runner) {
    if (stage->runners[runner].state == RUNNER_WAITING) {
        stage->runners[runner].state = RUNNER_READY;
        LIST_ADD(&stage->woken, runner);
    }
}

static inline void check_fit(Stage *stage, Turn giving, Turn taking) {
    Load load = move_of(stage, giving)->load;
    Load room = move_of(stage, taking)->room;
    bool is_too_large = room.size != NO_NUMBER && load.size > room.size;
    bool is_other_type = load.type != room.type && load.type != NO_NUMBER && room.type != NO_NUMBER;
    if (is_too_large || is_other_type) {
        note(stage, OUTCOME_MISFIT, giving, taking, 0);
    }
}

/* These make the runner's current move, or go on with it. False while it must wait. */
bool make_offer(Stage *stage, Runner *runner);
bool wait_for_one(Stage *stage, Runner *runner);
bool wait_for_all(Stage *stage, Runner *runner, bool leaves_filed);
bool attend_round(Stage *stage, Runner *runner);

/* The runner for whom one in a round still waits. */
int32_t awaited_in_round(Stage *stage, const Runner *runner);

#endif
