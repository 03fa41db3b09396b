/* All that is known during MPI matching. Offers, rows, moves and rounds count from 1; 0 is none. */
#ifndef LUTRA_MPI_STATE_H
#define LUTRA_MPI_STATE_H

#include "lutra/mpi_matching.h"

/* An offer is in several queues at once, by a link for each: first those of its channels. */
enum { IN_HANDLE = CHANNELS, IN_RUNNER, LINKS };

typedef struct {
    int32_t before, after;
} Link;

typedef struct {
    int32_t first, last;
} Queue;

/* A send or a receive, from when it is made until it has been met and waited for. */
typedef struct {
    Turn turn;
    uint32_t age; /* lower is older */
    bool is_met, is_held;
    Link links[LINKS];
} Offer;

typedef struct {
    Queue sends, receives;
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
} Matching;

static inline const Move *move_of(const Matching *matching, Turn turn) {
    return &matching->moves[turn.move - 1];
}

static inline Offer *offer_at(const Matching *matching, int32_t number) {
    return &matching->offers.items[number - 1];
}

static inline void note(Matching *matching, OutcomeKind kind, Turn turn, Turn other,
                        int32_t round) {
    LIST_ADD(&matching->outcomes, (Outcome){kind, turn, other, -1, round});
}

static inline void wake(Matching *matching, int32_t runner) {
    if (matching->runners[runner].state == RUNNER_WAITING) {
        matching->runners[runner].state = RUNNER_READY;
        LIST_ADD(&matching->woken, runner);
    }
}

static inline void check_fit(Matching *matching, Turn sending, Turn receiving) {
    Load load = move_of(matching, sending)->load;
    Load room = move_of(matching, receiving)->room;
    bool is_too_large = room.size != NO_NUMBER && load.size > room.size;
    bool is_other_type = load.type != room.type && load.type != NO_NUMBER && room.type != NO_NUMBER;
    if (is_too_large || is_other_type) {
        note(matching, OUTCOME_MISMATCH, sending, receiving, 0);
    }
}

/* These make the runner's current move, or go on with it. False while it must wait. */
bool make_offer(Matching *matching, Runner *runner);
bool wait_for_one(Matching *matching, Runner *runner);
bool wait_for_all(Matching *matching, Runner *runner, bool leaves_filed);
bool attend_round(Matching *matching, Runner *runner);

/* The runner for whom one in a round still waits. */
int32_t awaited_in_round(Matching *matching, const Runner *runner);

#endif
