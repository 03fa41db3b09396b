/* Each runner goes as far as it can, and gets another turn when what it waits for may have come. */
#include "lutra/parallel.h"
#include "state.h"

/* The runners' queues, threaded through the rows. */
typedef struct {
    const Column *steps;
    const Move *moves;
    size_t move_count, step_count;
    int32_t *first_moves; /* by step */
    int32_t *next_rows;   /* by row, from 0 */
} Script;

static inline Turn first_turn(const Script *script, int32_t row) {
    int64_t step = 0;
    bool is_known = row && column_get(script->steps, (size_t)row - 1, &step) && step > 0 &&
                    (size_t)step <= script->step_count;
    return (Turn){row, is_known ? script->first_moves[step] : 0};
}

static inline Turn next_turn(const Script *script, Turn turn) {
    const Move *move = &script->moves[turn.move - 1];
    if ((size_t)turn.move < script->move_count && move[1].step == move->step) {
        return (Turn){turn.row, turn.move + 1};
    }
    return first_turn(script, script->next_rows[turn.row - 1]);
}

/* Leaves each runner at its first move. */
static Script script_of(const Column *steps, const Move *moves, size_t count, Runner *runners) {
    Script script = {steps, moves, count, .step_count = count ? (size_t)moves[count - 1].step : 0};
    script.first_moves = memory_zeroed(script.step_count + 1, sizeof(int32_t));
    script.next_rows = memory_alloc(steps->count, sizeof(int32_t));
    for (size_t move = count; move > 0; move--) {
        script.first_moves[moves[move - 1].step] = (int32_t)move;
    }
    for (size_t row = steps->count; row > 0; row--) {
        Turn turn = first_turn(&script, (int32_t)row);
        if (turn.move) {
            Runner *runner = &runners[moves[turn.move - 1].runner];
            script.next_rows[row - 1] = runner->turn.row;
            runner->turn = turn;
        }
    }
    return script;
}

/* After its last step, a runner waits for all that it still holds. */
static bool wind_up(Matching *matching, Runner *runner) {
    for (int32_t held = runner->has_begun ? 0 : runner->held.first; held;) {
        note(matching, OUTCOME_HELD, offer_at(matching, held)->turn, (Turn){0}, 0);
        held = offer_at(matching, held)->links[IN_RUNNER].after;
    }
    return wait_for_all(matching, runner, false);
}

static inline bool make_move(Matching *matching, Runner *runner) {
    MoveKind kind = move_of(matching, runner->turn)->kind;
    switch (kind) {
    case MOVE_SEND:
    case MOVE_RECEIVE:
    case MOVE_HOLD:
        return make_offer(matching, runner);
    case MOVE_WAIT_OLDEST:
    case MOVE_WAIT_NEWEST:
    case MOVE_CHECK:
        return wait_for_one(matching, runner);
    case MOVE_WAIT_ALL:
    case MOVE_FINISH_ALL:
        return wait_for_all(matching, runner, kind == MOVE_FINISH_ALL);
    default:
        return attend_round(matching, runner);
    }
}

static void advance(Matching *matching, const Script *script, Runner *runner) {
    while (runner->turn.row && make_move(matching, runner)) {
        runner->turn = next_turn(script, runner->turn);
        runner->has_begun = false;
    }
    if (!runner->turn.row && wind_up(matching, runner)) {
        runner->state = RUNNER_DONE;
    } else if (runner->state == RUNNER_READY) {
        runner->state = RUNNER_WAITING;
    }
    runner->has_begun = true;
}

static void run_all(Matching *matching, const Script *script) {
    Numbers now = {0};
    for (size_t runner = 0; runner < matching->runner_count; runner++) {
        LIST_ADD(&matching->woken, (int32_t)runner);
    }
    while (matching->woken.count > 0 && !parallel_cancelled()) {
        Numbers emptied = {now.items, 0, now.capacity};
        now = matching->woken;
        matching->woken = emptied;
        LIST_RESERVE(&matching->woken, 1);
        for (size_t i = 0; i < now.count; i++) {
            advance(matching, script, &matching->runners[now.items[i]]);
        }
    }
    LIST_FREE(&now);
}

static Outcome stuck(Matching *matching, const Runner *runner) {
    if (!runner->awaited) {
        return (Outcome){OUTCOME_STUCK, runner->turn,
                         .awaited = awaited_in_round(matching, runner)};
    }
    Turn offer = offer_at(matching, runner->awaited)->turn;
    return (Outcome){OUTCOME_STUCK, runner->turn.row ? runner->turn : offer, offer,
                     .awaited = move_of(matching, offer)->peer};
}

static void note_what_is_left(Matching *matching) {
    for (const Runner *runner = matching->runners;
         runner < matching->runners + matching->runner_count; runner++) {
        if (runner->state == RUNNER_WAITING || runner->state == RUNNER_CLASHED) {
            LIST_ADD(&matching->outcomes, stuck(matching, runner));
        }
    }
    for (size_t i = 0; i < matching->offers.count; i++) {
        if (!matching->offers.items[i].is_met) {
            note(matching, OUTCOME_UNMATCHED_OFFER, matching->offers.items[i].turn, (Turn){0}, 0);
        }
    }
}

Outcomes mpi_match(const Column *steps, const Move *moves, size_t move_count, size_t runner_count) {
    Matching matching = {.moves = moves,
                         .runners = memory_zeroed(runner_count, sizeof(Runner)),
                         .runner_count = runner_count,
                         .channels = memory_zeroed(move_count + 1, sizeof(Channel)),
                         .handles = memory_zeroed(move_count + 1, sizeof(Handle))};
    Script script = script_of(steps, moves, move_count, matching.runners);
    run_all(&matching, &script);
    note_what_is_left(&matching);
    memory_free(script.first_moves);
    memory_free(script.next_rows);
    memory_free(matching.runners);
    memory_free(matching.channels);
    memory_free(matching.handles);
    LIST_FREE(&matching.woken);
    LIST_FREE(&matching.offers);
    LIST_FREE(&matching.spare);
    LIST_FREE(&matching.rounds);
    return matching.outcomes;
}
