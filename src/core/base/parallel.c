#include "lutra/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Stacks count against RLIMIT_DATA, and the default is 8 MiB. */
enum { STACK_SIZE = 1 << 20 };

typedef struct {
    size_t count;
    Task *prepare, *finish;
    void *context;
    atomic_size_t next;
    pthread_mutex_t lock;
    pthread_cond_t turn_passed;
    size_t turn; /* the index that may finish now */
} Loop;

static int jobs;
static void (*progress)(size_t done, size_t count);

int parallel_jobs(void) {
    if (jobs == 0) {
        cpu_set_t cpus;
        parallel_set_jobs(sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1);
    }
    return jobs;
}

void parallel_set_jobs(int count) {
    jobs = count < 1 ? 1 : (int)min_size((size_t)count, MAX_JOBS);
}

void parallel_on_progress(void (*observer)(size_t done, size_t count)) {
    progress = observer;
}

/* Indexes are claimed in ascending order, so the one whose turn it is never waits. */
static void finish_in_turn(Loop *loop, size_t index) {
    pthread_mutex_lock(&loop->lock);
    while (loop->turn != index) {
        pthread_cond_wait(&loop->turn_passed, &loop->lock);
    }
    loop->finish(loop->context, index);
    loop->turn++;
    pthread_cond_broadcast(&loop->turn_passed);
    pthread_mutex_unlock(&loop->lock);
}

static void work(Loop *loop, bool on_main_thread) {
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

static void *helper(void *loop) {
    work(loop, false);
    return NULL;
}

/* A thread that cannot be started only makes the loop slower. */
static size_t start_helpers(Loop *loop, pthread_t *threads) {
    size_t wanted = min_size((size_t)parallel_jobs(), loop->count);
    size_t started = 0;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    while (started + 1 < wanted && !pthread_create(&threads[started], &attributes, helper, loop)) {
        started++;
    }
    pthread_attr_destroy(&attributes);
    return started;
}

void parallel_in_order(size_t count, Task *prepare, Task *finish, void *context) {
    Loop loop = {.count = count,
                 .prepare = prepare,
                 .finish = finish,
                 .context = context,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .turn_passed = PTHREAD_COND_INITIALIZER};
    pthread_t threads[MAX_JOBS];
    size_t started = start_helpers(&loop, threads);
    work(&loop, true);
    while (started > 0) {
        pthread_join(threads[--started], NULL);
    }
    if (progress) {
        progress(count, count);
    }
}

void parallel_for(size_t count, Task *task, void *context) {
    parallel_in_order(count, task, NULL, context);
}
