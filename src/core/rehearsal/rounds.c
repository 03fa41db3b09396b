/* Rounds: the n-th meet, follow or pass of every runner belong together. */
#include <stdlib.h>

#include "stage.h"

static int compare_numbers(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

/* They go on in the order of their numbers. */
static void wake_waiting(Stage *stage, Round *round) {
    size_t first = stage->woken.count;
    for (; round->waiting; round->waiting = stage->runners[round->waiting - 1].waits_after) {
        stage->runners[round->waiting - 1].is_listed = false;
        wake(stage, round->waiting - 1);
    }
    qsort(stage->woken.items + first, stage->woken.count - first, sizeof(int32_t), compare_numbers);
}

/* Each load is held against the smallest room so far, and each room against the largest load. */
static void check_loads(Stage *stage, Round *round, Turn turn) {
    const Move *move = move_of(stage, turn);
    bool gives = move->load.size != NO_NUMBER;
    bool takes = move->room.size != NO_NUMBER;
    if (gives && round->tightest.move) {
        check_fit(stage, turn, round->tightest);
    }
    if (takes && round->largest.move) {
        check_fit(stage, round->largest, turn);
    }
    if (gives &&
        (!round->largest.move || move->load.size > move_of(stage, round->largest)->load.size)) {
        round->largest = turn;
    }
    if (takes &&
        (!round->tightest.move || move->room.size < move_of(stage, round->tightest)->room.size)) {
        round->tightest = turn;
    }
}

static void arrive(Stage *stage, Runner *runner, const Move *move) {
    if ((size_t)runner->rounds == stage->rounds.count) {
        LIST_ADD(&stage->rounds, (Round){.first = runner->turn});
    }
    Round *round = &stage->rounds.items[runner->rounds];
    const Move *first = move_of(stage, round->first);
    if (move->label != first->label || move->peer != first->peer) {
        note(stage, OUTCOME_CLASH, runner->turn, round->first, runner->rounds + 1);
        runner->state = RUNNER_CLASHED;
        return;
    }
    check_loads(stage, round, runner->turn);
    runner->rounds++;
    if ((size_t)++round->arrived == stage->runner_count || move->peer == move->runner) {
        wake_waiting(stage, round);
    }
}

bool attend_round(Stage *stage, Runner *runner) {
    const Move *move = move_of(stage, runner->turn);
    if (!runner->has_begun) {
        arrive(stage, runner, move);
    }
    if (runner->state == RUNNER_CLASHED) {
        return false;
    }
    Round *round = &stage->rounds.items[runner->rounds - 1];
    bool has_leader = move->kind == MOVE_FOLLOW && move->peer >= 0 &&
                      stage->runners[move->peer].rounds >= runner->rounds;
    if (move->kind == MOVE_PASS || has_leader || (size_t)round->arrived == stage->runner_count) {
        return true;
    }
    if (!runner->is_listed) {
        runner->is_listed = true;
        runner->waits_after = round->waiting;
        round->waiting = move->runner + 1;
    }
    return false;
}

int32_t awaited_in_round(Stage *stage, const Runner *runner) {
    const Move *move = move_of(stage, runner->turn);
    if (runner->state == RUNNER_CLASHED) {
        return move_of(stage, stage->rounds.items[runner->rounds].first)->runner;
    }
    if (move->kind == MOVE_FOLLOW && move->peer >= 0) {
        return move->peer;
    }
    Round *round = &stage->rounds.items[runner->rounds - 1];
    while (stage->runners[round->absent].rounds >= runner->rounds) {
        round->absent++;
    }
    return round->absent;
}
