/* Gives and takes: how they find each other, and how their runner waits for them. */
#include "stage.h"

static inline void enqueue(Stage *stage, Queue *queue, size_t link, int32_t number) {
    offer_at(stage, number)->links[link] = (Link){queue->last, 0};
    *(queue->last ? &offer_at(stage, queue->last)->links[link].after : &queue->first) = number;
    queue->last = number;
}

static inline void dequeue(Stage *stage, Queue *queue, size_t link, int32_t number) {
    Link own = offer_at(stage, number)->links[link];
    *(own.before ? &offer_at(stage, own.before)->links[link].after : &queue->first) = own.after;
    *(own.after ? &offer_at(stage, own.after)->links[link].before : &queue->last) = own.before;
}

static inline Queue *own_side(const Stage *stage, const Move *move, size_t link) {
    Channel *channel = &stage->channels[move->channels[link]];
    return move->kind == MOVE_GIVE ? &channel->gives : &channel->takes;
}

static inline int32_t new_offer(Stage *stage, Turn turn) {
    if (stage->spare.count == 0) {
        LIST_ADD(&stage->offers, (Offer){.age = 0});
        LIST_ADD(&stage->spare, (int32_t)stage->offers.count);
    }
    int32_t number = stage->spare.items[--stage->spare.count];
    Offer *offer = offer_at(stage, number);
    offer->turn = turn;
    offer->age = stage->age++;
    offer->is_met = offer->is_held = false;
    return number;
}

static inline void drop_if_spent(Stage *stage, int32_t number) {
    const Offer *offer = offer_at(stage, number);
    const Runner *owner = &stage->runners[move_of(stage, offer->turn)->runner];
    if (offer->is_met && !offer->is_held && owner->awaited != number) {
        LIST_ADD(&stage->spare, number);
    }
}

/* The oldest offer from the other side on any of the move's channels. Channel 0 stays empty. */
static inline int32_t partner_for(const Stage *stage, const Move *move) {
    int32_t oldest = 0;
    for (size_t link = 0; link < CHANNELS; link++) {
        const Channel *channel = &stage->channels[move->channels[link]];
        int32_t first = move->kind == MOVE_GIVE ? channel->takes.first : channel->gives.first;
        if (first && (!oldest || offer_at(stage, first)->age < offer_at(stage, oldest)->age)) {
            oldest = first;
        }
    }
    return oldest;
}

static inline void meet(Stage *stage, Turn turn, int32_t partner) {
    Offer *offer = offer_at(stage, partner);
    const Move *move = move_of(stage, offer->turn);
    for (size_t link = 0; link < CHANNELS; link++) {
        if (move->channels[link]) {
            dequeue(stage, own_side(stage, move, link), link, partner);
        }
    }
    offer->is_met = true;
    wake(stage, move->runner);
    bool gives = move->kind == MOVE_GIVE;
    check_fit(stage, gives ? offer->turn : turn, gives ? turn : offer->turn);
    drop_if_spent(stage, partner);
}

static inline void begin_offer(Stage *stage, Runner *runner, const Move *move) {
    int32_t partner = partner_for(stage, move);
    if (partner) {
        meet(stage, runner->turn, partner);
    }
    int32_t number = new_offer(stage, runner->turn);
    Offer *offer = offer_at(stage, number);
    offer->is_met = partner || move->kind == MOVE_HOLD;
    for (size_t link = 0; link < CHANNELS && !offer->is_met; link++) {
        if (move->channels[link]) {
            enqueue(stage, own_side(stage, move, link), link, number);
        }
    }
    if (move->handle) {
        offer->is_held = true;
        enqueue(stage, &stage->handles[move->handle].offers, IN_HANDLE, number);
        enqueue(stage, &runner->held, IN_RUNNER, number);
    }
    runner->awaited = move->blocks ? number : 0;
    drop_if_spent(stage, number);
}

/* Whether the runner awaits no offer any longer. */
static inline bool end_wait(Stage *stage, Runner *runner) {
    int32_t number = runner->awaited;
    if (!number) {
        return true;
    }
    const Offer *offer = offer_at(stage, number);
    if (!offer->is_met && !move_of(stage, offer->turn)->eager) {
        return false;
    }
    runner->awaited = 0;
    drop_if_spent(stage, number);
    return true;
}

bool make_offer(Stage *stage, Runner *runner) {
    if (!runner->has_begun) {
        begin_offer(stage, runner, move_of(stage, runner->turn));
    }
    return end_wait(stage, runner);
}

/* Takes a held offer out of its file, to wait for it. Gives that file. */
static inline Handle *await_held(Stage *stage, Runner *runner, int32_t number) {
    Offer *offer = offer_at(stage, number);
    Handle *handle = &stage->handles[move_of(stage, offer->turn)->handle];
    dequeue(stage, &handle->offers, IN_HANDLE, number);
    dequeue(stage, &runner->held, IN_RUNNER, number);
    offer->is_held = false;
    runner->awaited = number;
    return handle;
}

static inline void begin_wait(Stage *stage, Runner *runner, const Move *move) {
    Handle *handle = &stage->handles[move->handle];
    bool wants_oldest = move->kind == MOVE_WAIT_OLDEST;
    if (!handle->offers.first && !handle->finished) {
        note(stage, OUTCOME_STRAY, runner->turn, (Turn){0}, 0);
    } else if (move->kind == MOVE_CHECK) {
        return;
    } else if (handle->finished && (wants_oldest || !handle->offers.first)) {
        handle->finished--;
    } else {
        await_held(stage, runner, wants_oldest ? handle->offers.first : handle->offers.last);
    }
}

bool wait_for_one(Stage *stage, Runner *runner) {
    if (!runner->has_begun) {
        begin_wait(stage, runner, move_of(stage, runner->turn));
    }
    return end_wait(stage, runner);
}

bool wait_for_all(Stage *stage, Runner *runner, bool leaves_filed) {
    while (end_wait(stage, runner)) {
        if (!runner->held.first) {
            return true;
        }
        await_held(stage, runner, runner->held.first)->finished += leaves_filed;
    }
    return false;
}
