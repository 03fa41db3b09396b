/* Sends and receives: how they find each other, and how their runner waits for them. */
#include "state.h"

static inline void enqueue(Matching *matching, Queue *queue, size_t link, int32_t number) {
    offer_at(matching, number)->links[link] = (Link){queue->last, 0};
    *(queue->last ? &offer_at(matching, queue->last)->links[link].after : &queue->first) = number;
    queue->last = number;
}

static inline void dequeue(Matching *matching, Queue *queue, size_t link, int32_t number) {
    Link own = offer_at(matching, number)->links[link];
    *(own.before ? &offer_at(matching, own.before)->links[link].after : &queue->first) = own.after;
    *(own.after ? &offer_at(matching, own.after)->links[link].before : &queue->last) = own.before;
}

static inline Queue *own_side(const Matching *matching, const Move *move, size_t link) {
    Channel *channel = &matching->channels[move->channels[link]];
    return move->kind == MOVE_SEND ? &channel->sends : &channel->receives;
}

static inline int32_t new_offer(Matching *matching, Turn turn) {
    if (matching->spare.count == 0) {
        LIST_ADD(&matching->offers, (Offer){.age = 0});
        LIST_ADD(&matching->spare, (int32_t)matching->offers.count);
    }
    int32_t number = matching->spare.items[--matching->spare.count];
    Offer *offer = offer_at(matching, number);
    offer->turn = turn;
    offer->age = matching->age++;
    offer->is_met = offer->is_held = false;
    return number;
}

static inline void drop_if_spent(Matching *matching, int32_t number) {
    const Offer *offer = offer_at(matching, number);
    const Runner *owner = &matching->runners[move_of(matching, offer->turn)->runner];
    if (offer->is_met && !offer->is_held && owner->awaited != number) {
        LIST_ADD(&matching->spare, number);
    }
}

/* The oldest offer from the other side on any of the move's channels. Channel 0 stays empty. */
static inline int32_t partner_for(const Matching *matching, const Move *move) {
    int32_t oldest = 0;
    for (size_t link = 0; link < CHANNELS; link++) {
        const Channel *channel = &matching->channels[move->channels[link]];
        int32_t first = move->kind == MOVE_SEND ? channel->receives.first : channel->sends.first;
        if (first &&
            (!oldest || offer_at(matching, first)->age < offer_at(matching, oldest)->age)) {
            oldest = first;
        }
    }
    return oldest;
}

static inline void meet(Matching *matching, Turn turn, int32_t partner) {
    Offer *offer = offer_at(matching, partner);
    const Move *move = move_of(matching, offer->turn);
    for (size_t link = 0; link < CHANNELS; link++) {
        if (move->channels[link]) {
            dequeue(matching, own_side(matching, move, link), link, partner);
        }
    }
    offer->is_met = true;
    wake(matching, move->runner);
    bool sends = move->kind == MOVE_SEND;
    check_fit(matching, sends ? offer->turn : turn, sends ? turn : offer->turn);
    drop_if_spent(matching, partner);
}

static inline void begin_offer(Matching *matching, Runner *runner, const Move *move) {
    int32_t partner = partner_for(matching, move);
    if (partner) {
        meet(matching, runner->turn, partner);
    }
    int32_t number = new_offer(matching, runner->turn);
    Offer *offer = offer_at(matching, number);
    offer->is_met = partner || move->kind == MOVE_HOLD;
    for (size_t link = 0; link < CHANNELS && !offer->is_met; link++) {
        if (move->channels[link]) {
            enqueue(matching, own_side(matching, move, link), link, number);
        }
    }
    if (move->handle) {
        offer->is_held = true;
        enqueue(matching, &matching->handles[move->handle].offers, IN_HANDLE, number);
        enqueue(matching, &runner->held, IN_RUNNER, number);
    }
    runner->awaited = move->blocks ? number : 0;
    drop_if_spent(matching, number);
}

/* Whether the runner awaits no offer any longer. */
static inline bool end_wait(Matching *matching, Runner *runner) {
    int32_t number = runner->awaited;
    if (!number) {
        return true;
    }
    const Offer *offer = offer_at(matching, number);
    if (!offer->is_met && !move_of(matching, offer->turn)->eager) {
        return false;
    }
    runner->awaited = 0;
    drop_if_spent(matching, number);
    return true;
}

bool make_offer(Matching *matching, Runner *runner) {
    if (!runner->has_begun) {
        begin_offer(matching, runner, move_of(matching, runner->turn));
    }
    return end_wait(matching, runner);
}

/* Takes a held offer out of its file, to wait for it. Gives that file. */
static inline Handle *await_held(Matching *matching, Runner *runner, int32_t number) {
    Offer *offer = offer_at(matching, number);
    Handle *handle = &matching->handles[move_of(matching, offer->turn)->handle];
    dequeue(matching, &handle->offers, IN_HANDLE, number);
    dequeue(matching, &runner->held, IN_RUNNER, number);
    offer->is_held = false;
    runner->awaited = number;
    return handle;
}

static inline void begin_wait(Matching *matching, Runner *runner, const Move *move) {
    Handle *handle = &matching->handles[move->handle];
    bool wants_oldest = move->kind == MOVE_WAIT_OLDEST;
    if (!handle->offers.first && !handle->finished) {
        note(matching, OUTCOME_UNMATCHED_WAIT, runner->turn, (Turn){0}, 0);
    } else if (move->kind == MOVE_CHECK) {
        return;
    } else if (handle->finished && (wants_oldest || !handle->offers.first)) {
        handle->finished--;
    } else {
        await_held(matching, runner, wants_oldest ? handle->offers.first : handle->offers.last);
    }
}

bool wait_for_one(Matching *matching, Runner *runner) {
    if (!runner->has_begun) {
        begin_wait(matching, runner, move_of(matching, runner->turn));
    }
    return end_wait(matching, runner);
}

bool wait_for_all(Matching *matching, Runner *runner, bool leaves_filed) {
    while (end_wait(matching, runner)) {
        if (!runner->held.first) {
            return true;
        }
        await_held(matching, runner, runner->held.first)->finished += leaves_filed;
    }
    return false;
}
