/* Rounds: the n-th collective, follow or pass of every runner belong together. */
#include <stdlib.h>

#include "state.h"

static int compare_numbers(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

/* They go on in the order of their numbers. */
static void wake_waiting(Matching *matching, Round *round) {
    size_t first = matching->woken.count;
    for (; round->waiting; round->waiting = matching->runners[round->waiting - 1].waits_after) {
        matching->runners[round->waiting - 1].is_listed = false;
        wake(matching, round->waiting - 1);
    }
    qsort(matching->woken.items + first, matching->woken.count - first, sizeof(int32_t),
          compare_numbers);
}

/* Each load is held against the smallest room so far, and each room against the largest load. */
static void check_loads(Matching *matching, Round *round, Turn turn) {
    const Move *move = move_of(matching, turn);
    bool sends = move->load.size != NO_NUMBER;
    bool receives = move->room.size != NO_NUMBER;
    if (sends && round->tightest.move) {
        check_fit(matching, turn, round->tightest);
    }
    if (receives && round->largest.move) {
        check_fit(matching, round->largest, turn);
    }
    if (sends &&
        (!round->largest.move || move->load.size > move_of(matching, round->largest)->load.size)) {
        round->largest = turn;
    }
    if (receives && (!round->tightest.move ||
                     move->room.size < move_of(matching, round->tightest)->room.size)) {
        round->tightest = turn;
    }
}

static void arrive(Matching *matching, Runner *runner, const Move *move) {
    if ((size_t)runner->rounds == matching->rounds.count) {
        LIST_ADD(&matching->rounds, (Round){.first = runner->turn});
    }
    Round *round = &matching->rounds.items[runner->rounds];
    const Move *first = move_of(matching, round->first);
    if (move->label != first->label || move->peer != first->peer) {
        note(matching, OUTCOME_CLASH, runner->turn, round->first, runner->rounds + 1);
        runner->state = RUNNER_CLASHED;
        return;
    }
    check_loads(matching, round, runner->turn);
    runner->rounds++;
    if ((size_t)++round->arrived == matching->runner_count || move->peer == move->runner) {
        wake_waiting(matching, round);
    }
}

bool attend_round(Matching *matching, Runner *runner) {
    const Move *move = move_of(matching, runner->turn);
    if (!runner->has_begun) {
        arrive(matching, runner, move);
    }
    if (runner->state == RUNNER_CLASHED) {
        return false;
    }
    Round *round = &matching->rounds.items[runner->rounds - 1];
    bool has_leader = move->kind == MOVE_FOLLOW && move->peer >= 0 &&
                      matching->runners[move->peer].rounds >= runner->rounds;
    if (move->kind == MOVE_PASS || has_leader || (size_t)round->arrived == matching->runner_count) {
        return true;
    }
    if (!runner->is_listed) {
        runner->is_listed = true;
        runner->waits_after = round->waiting;
        round->waiting = move->runner + 1;
    }
    return false;
}

int32_t awaited_in_round(Matching *matching, const Runner *runner) {
    const Move *move = move_of(matching, runner->turn);
    if (runner->state == RUNNER_CLASHED) {
        return move_of(matching, matching->rounds.items[runner->rounds].first)->runner;
    }
    if (move->kind == MOVE_FOLLOW && move->peer >= 0) {
        return move->peer;
    }
    Round *round = &matching->rounds.items[runner->rounds - 1];
    while (matching->runners[round->absent].rounds >= runner->rounds) {
        round->absent++;
    }
    return round->absent;
}
