/* Loops that run on all cores. Only the main thread gets help: any other runs its loops alone. */
#ifndef LUTRA_PARALLEL_H
#define LUTRA_PARALLEL_H

#include <stdbool.h>
#include <stdint.h>

#include "lutra/size.h"

enum { MAX_JOBS = 256 };

typedef void Task(void *context, size_t index);

/* Runs task(context, 0) to task(context, count - 1) in any order, and waits for them all. */
void parallel_for(size_t count, Task *task, void *context);

/* As parallel_for, but once work is cancelled the tasks that are left do not run. The caller must
 * then throw away what the loop made. */
void parallel_try(size_t count, Task *task, void *context);

typedef void RowsTask(void *context, Range rows);

/* As parallel_for and parallel_try, for ranges of a few thousand rows that make up `rows`. */
void parallel_for_rows(Range rows, RowsTask *task, void *context);
void parallel_try_rows(Range rows, RowsTask *task, void *context);

/* Cancels work, or lets it run again. Safe in a signal handler. */
void parallel_cancel(bool cancel);
bool parallel_cancelled(void);

/* As parallel_for, but each index is also passed to `finish`: on the thread that prepared it, one
 * at a time, in ascending order. */
void parallel_in_order(size_t count, Task *prepare, Task *finish, void *context);

/* In ns: a monotonic clock, and how long the main thread has been in loops of several tasks. */
int64_t parallel_clock(void);
int64_t parallel_time_in_loops(void);

/* The CPUs that the process may run on, or its control group's quota if that is less. */
size_t cpus_allowed(void);

/* Names the calling thread as the main one. */
void parallel_start(void);

/* The number of threads a loop may use. It starts as cpus_allowed(). */
int parallel_jobs(void);
void parallel_set_jobs(int count);

/* `observer` is called on the main thread as a loop advances, and with done == count at its end. */
void parallel_on_progress(void (*observer)(size_t done, size_t count));

#endif
