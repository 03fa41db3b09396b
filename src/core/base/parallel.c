/* Helper threads start when first needed and then stay, since most loops are shorter than it takes
 * to start one. The main thread works too, and waits only for helpers that have joined in. */
#include "lutra/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

enum {
#ifdef __SANITIZE_THREAD__
    STACK_SIZE = 1 << 22, /* the sanitizer keeps most of a megabyte of its own there */
#else
    STACK_SIZE = 1 << 20, /* stacks count against RLIMIT_DATA, and the default is 8 MiB */
#endif
    SPINS = 300, /* yields before sleeping: waking a thread takes longer than many loops */
};

typedef struct {
    size_t count;
    Task *prepare, *finish;
    void *context;
    atomic_size_t next;
    atomic_size_t turn;    /* the index that may finish now */
    atomic_size_t helpers; /* at work on it */
} Loop;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Loop *loop;
    size_t places;        /* for helpers in that loop */
    atomic_size_t serial; /* of the latest loop */
    size_t threads;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static _Thread_local bool on_main_thread;
static int jobs;
static int64_t time_in_loops;
static atomic_bool cancelled;
static void (*progress)(size_t done, size_t count);

void parallel_start(void) {
    parallel_set_jobs((int)cpus_allowed());
    on_main_thread = true;
}

int parallel_jobs(void) {
    return on_main_thread ? jobs : 1;
}

void parallel_set_jobs(int count) {
    jobs = count < 1 ? 1 : (int)min_size((size_t)count, MAX_JOBS);
}

int64_t parallel_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t parallel_time_in_loops(void) {
    return time_in_loops;
}

void parallel_on_progress(void (*observer)(size_t done, size_t count)) {
    progress = observer;
}

/* Returns, with the lock held, once the counter is `value`, or with `equal` false once it is not.
 */
static void await_and_lock(const atomic_size_t *counter, size_t value, bool equal) {
    for (int spin = 0; spin < SPINS && (*counter == value) != equal; spin++) {
        sched_yield();
    }
    pthread_mutex_lock(&pool.lock);
    while ((*counter == value) != equal) {
        pthread_cond_wait(&pool.changed, &pool.lock);
    }
}

static void announce(atomic_size_t *counter, int change) {
    pthread_mutex_lock(&pool.lock);
    *counter += (size_t)change;
    pthread_cond_broadcast(&pool.changed);
    pthread_mutex_unlock(&pool.lock);
}

/* Indexes are claimed in ascending order, so the one whose turn it is never waits. */
static void finish_in_turn(Loop *loop, size_t index) {
    await_and_lock(&loop->turn, index, true);
    pthread_mutex_unlock(&pool.lock);
    loop->finish(loop->context, index);
    announce(&loop->turn, 1);
}

static void work(Loop *loop) {
    for (size_t index; (index = loop->next++) < loop->count;) {
        if (on_main_thread && progress) {
            progress(index, loop->count);
        }
        loop->prepare(loop->context, index);
        if (loop->finish) {
            finish_in_turn(loop, index);
        }
    }
}

static void *helper(void *unused) {
    for (size_t seen = 0;;) {
        await_and_lock(&pool.serial, seen, false);
        seen = pool.serial;
        Loop *loop = pool.places > 0 ? pool.loop : NULL;
        if (loop) {
            pool.places--;
            loop->helpers++;
        }
        pthread_mutex_unlock(&pool.lock);
        if (loop) {
            work(loop);
            announce(&loop->helpers, -1);
        }
    }
    return unused;
}

/* A thread that cannot be started only makes loops slower. */
static void start_helpers(size_t wanted) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    while (pool.threads < wanted && pthread_create(&thread, &attributes, helper, NULL) == 0) {
        pool.threads++;
    }
    pthread_attr_destroy(&attributes);
}

static void offer(Loop *loop, size_t places) {
    pthread_mutex_lock(&pool.lock);
    pool.loop = loop;
    pool.places = places;
    pthread_mutex_unlock(&pool.lock);
}

void parallel_in_order(size_t count, Task *prepare, Task *finish, void *context) {
    Loop loop = {.count = count, .prepare = prepare, .finish = finish, .context = context};
    size_t threads = min_size((size_t)parallel_jobs(), count);
    bool is_timed = on_main_thread && count > 1;
    int64_t start = is_timed ? parallel_clock() : 0;
    if (threads > 1) {
        start_helpers(threads - 1);
        offer(&loop, threads - 1);
        announce(&pool.serial, 1);
    }
    work(&loop);
    if (threads > 1) {
        offer(NULL, 0);
        await_and_lock(&loop.helpers, 0, true);
        pthread_mutex_unlock(&pool.lock);
    }
    if (is_timed) {
        time_in_loops += parallel_clock() - start;
    }
    if (on_main_thread && progress) {
        progress(count, count);
    }
}

void parallel_for(size_t count, Task *task, void *context) {
    parallel_in_order(count, task, NULL, context);
}

void parallel_cancel(bool cancel) {
    cancelled = cancel;
}

bool parallel_cancelled(void) {
    return cancelled;
}

typedef struct {
    Task *task;
    void *context;
} Attempt;

static void run_unless_cancelled(void *context, size_t index) {
    const Attempt *attempt = context;
    if (!cancelled) {
        attempt->task(attempt->context, index);
    }
}

void parallel_try(size_t count, Task *task, void *context) {
    parallel_for(count, run_unless_cancelled, &(Attempt){task, context});
}

enum { ROWS_PER_TASK = 4096 };

typedef struct {
    Range rows;
    RowsTask *task;
    void *context;
} RowsLoop;

static void run_range(void *context, size_t index) {
    const RowsLoop *loop = context;
    size_t start = loop->rows.start + index * ROWS_PER_TASK;
    loop->task(loop->context, (Range){start, min_size(start + ROWS_PER_TASK, loop->rows.end)});
}

void parallel_for_rows(Range rows, RowsTask *task, void *context) {
    size_t count = divide_up(rows.end - rows.start, ROWS_PER_TASK);
    parallel_for(count, run_range, &(RowsLoop){rows, task, context});
}

void parallel_try_rows(Range rows, RowsTask *task, void *context) {
    size_t count = divide_up(rows.end - rows.start, ROWS_PER_TASK);
    parallel_try(count, run_range, &(RowsLoop){rows, task, context});
}
