/* Runs queues of steps side by side, without time, to see which offers meet and who is left
 * waiting. Each queue has a runner, and each step is a few moves. The work is linear in the steps.
 */
#ifndef LUTRA_REHEARSAL_H
#define LUTRA_REHEARSAL_H

#include "lutra/column.h"

#define NO_NUMBER INT64_MIN

/* docs/internals/mpi-matching.md says what each does. */
typedef enum {
    MOVE_GIVE,
    MOVE_TAKE,
    MOVE_HOLD,
    MOVE_WAIT_OLDEST,
    MOVE_WAIT_NEWEST,
    MOVE_WAIT_ALL,
    MOVE_FINISH_ALL,
    MOVE_CHECK,
    MOVE_MEET,
    MOVE_FOLLOW,
    MOVE_PASS,
} MoveKind;

/* Either may be NO_NUMBER, which fits anything. */
typedef struct {
    int64_t size, type;
} Load;

/* A take listens on one channel. A give is heard on one for each way to leave out peer and label.
 */
enum { CHANNELS = 4 };

/* Channels and handles count from 1, up to the number of moves; 0 is none. */
typedef struct {
    MoveKind kind;
    int32_t step;   /* from 1 */
    int32_t runner; /* from 0; the same in all moves of a step, and of a handle */
    int32_t peer;   /* a runner, or -1 */
    int32_t label;  /* of a round */
    int32_t handle;
    int32_t channels[CHANNELS];
    bool blocks, eager;
    Load load, room;
} Move;

typedef enum {
    OUTCOME_STUCK,
    OUTCOME_UNMET,
    OUTCOME_MISFIT,
    OUTCOME_CLASH,
    OUTCOME_STRAY,
    OUTCOME_HELD,
} OutcomeKind;

/* One making of a move. Both count from 1; 0 is none. */
typedef struct {
    int32_t row, move;
} Turn;

typedef struct {
    OutcomeKind kind;
    Turn turn, other;
    int32_t awaited; /* the runner for whom a stuck one waits, or -1 */
    int32_t round;   /* from 1, or 0 */
} Outcome;

typedef LIST_OF(Outcome) Outcomes;

/* `steps` holds step numbers, and the moves are in ascending order of theirs. A step with no move
 * is passed over. If work is cancelled, the outcomes are not whole. The caller frees them. */
Outcomes rehearse(const Column *steps, const Move *moves, size_t move_count, size_t runner_count);

#endif
