#include <stdatomic.h>

#include "lutra/memory.h"
#include "lutra/parallel.h"
#include "operator.h"

typedef struct {
    const Instruction *program;
    size_t length, depth;
    bool *loads_small; /* by instruction */
    Column result;
    atomic_int states;         /* of any wide cell */
    atomic_bool is_too_narrow; /* the result is, for some value */
} Evaluation;

const Operator *operator_named(const char *name) {
    const Operator *lists[] = {number_operators, logic_operators, text_operators};
    for (size_t i = 0; i < sizeof lists / sizeof(const Operator *); i++) {
        for (const Operator *entry = lists[i]; entry->name; entry++) {
            if (entry->name[0] == name[0] && strcmp(entry->name, name) == 0) {
                return entry;
            }
        }
    }
    return NULL;
}

VECTORISED static uint8_t any_state(const Vector *vector, size_t count) {
    uint8_t states = 0;
    for (size_t i = 0; i < count; i++) {
        states |= vector->states[i];
    }
    return states;
}

VECTORISED static void merge_states(Vector *restrict into, const Vector *restrict from,
                                    size_t count) {
    for (size_t i = 0; i < count; i++) {
        into->states[i] |= from->states[i];
    }
}

VECTORISED static void clear_absent_cells(Vector *vector, size_t count) {
    if (any_state(vector, count)) {
        for (size_t i = 0; i < count; i++) {
            vector->cells[i] &= -(int64_t)!vector->states[i];
        }
    }
}

static void widen(Operand *operand, size_t count) {
    if (operand->small) {
        vector_widen(&operand->vector, operand->small, count);
        operand->small = NULL;
    }
}

static void apply_wide(const Operator *entry, Call call) {
    Operand *result = call.arguments;
    for (size_t i = 0; i < call.arity; i++) {
        widen(&call.arguments[i], call.count);
    }
    result->small = NULL;
    for (size_t i = 1; entry->strict && i < call.arity; i++) {
        merge_states(&result->vector, &call.arguments[i].vector, call.count);
    }
    entry->run(call);
    clear_absent_cells(&result->vector, call.count);
}

static void apply(const Operator *entry, Call call) {
    if (!entry->run_small || !entry->run_small(call)) {
        apply_wide(entry, call);
    }
    call.arguments->type = call.type;
}

static void load(Operand *operand, const Column *column, bool is_small, Range rows) {
    size_t count = rows.end - rows.start;
    operand->small = is_small ? column_read_small(column, rows.start, count, operand->room) : NULL;
    if (!is_small) {
        column_read(column, rows.start, count, &operand->vector);
    }
    operand->type = column->type;
    operand->source = column->source;
}

/* Leaves the result in stack[0]. */
static void run_batch(const Evaluation *job, Operand *stack, size_t start, size_t count) {
    Operand *top = stack;
    for (const Instruction *next = job->program; next < job->program + job->length; next++) {
        if (next->column) {
            load(top, next->column, job->loads_small[next - job->program],
                 (Range){start, start + count});
        } else {
            top -= next->arity;
            apply(next->op, (Call){top, next->arity, next->type, start, count});
        }
        top++;
    }
}

VECTORISED static void run_task(void *context, Range rows) {
    Evaluation *job = context;
    Operand *stack = memory_alloc(job->depth, sizeof(Operand));
    int states = 0;
    for (size_t start = rows.start; start < rows.end && !job->is_too_narrow; start += BATCH) {
        size_t count = min_size(BATCH, rows.end - start);
        run_batch(job, stack, start, count);
        if (stack->small && job->result.width != WIDTH_WIDE) {
            column_write_small(&job->result, start, count, stack->small);
            continue;
        }
        widen(stack, count);
        states |= any_state(&stack->vector, count);
        column_write(&job->result, start, count, &stack->vector);
        if (job->result.width == WIDTH_NARROW && !cells_fit_narrow(stack->vector.cells, count)) {
            job->is_too_narrow = true;
        }
    }
    job->states |= states;
    memory_free(stack);
}

/* 0 for a program that does not leave exactly one operand. */
static size_t stack_depth(const Instruction *program, size_t length) {
    size_t depth = 0;
    size_t deepest = 0;
    for (size_t i = 0; i < length; i++) {
        size_t taken = program[i].arity;
        size_t wanted = program[i].column ? 0 : program[i].op->arity;
        if (taken > depth || (wanted == ANY_ARITY ? taken == 0 : taken != wanted)) {
            return 0;
        }
        depth = depth - taken + 1;
        deepest = depth > deepest ? depth : deepest;
    }
    return depth == 1 ? deepest : 0;
}

static bool starts_with_condition(const Operator *entry) {
    return !strcmp(entry->name, "not") || !strcmp(entry->name, "and") || !strcmp(entry->name, "if");
}

/* A column is read as narrow cells for an operator that can use them: if it is small, or if all
 * that matters is whether it is true. */
static bool *small_loads(const Evaluation *job) {
    bool *loads = memory_zeroed(job->length, sizeof *loads);
    size_t *stack = memory_alloc(job->depth, sizeof *stack);
    size_t *top = stack;
    for (size_t at = 0; at < job->length; *top++ = at++) {
        const Instruction *next = &job->program[at];
        top -= next->arity;
        for (size_t i = 0; i < next->arity && next->op->run_small; i++) {
            const Column *column = job->program[top[i]].column;
            bool is_condition = i == 0 && starts_with_condition(next->op);
            loads[top[i]] = column && (is_condition || column_is_small(column));
        }
    }
    memory_free(stack);
    return loads;
}

/* A run over no rows tells the result's type and, for text, its source. Integers are tried as
 * narrow cells. Most that need more show it at once. */
static Column result_column(const Evaluation *job, size_t rows) {
    Operand *stack = memory_alloc(job->depth, sizeof(Operand));
    run_batch(job, stack, 0, 0);
    Column result = stack->type == TYPE_INT && !job->is_too_narrow
                        ? column_new(TYPE_INT, WIDTH_NARROW, rows, true)
                        : column_of_type(stack->type, rows);
    result.source = stack->type == TYPE_TEXT ? source_retain(stack->source) : NULL;
    memory_free(stack);
    return result;
}

bool expr_run(const Instruction *program, size_t length, size_t rows, Column *result,
              Error *error) {
    Evaluation job = {.program = program, .length = length, .depth = stack_depth(program, length)};
    if (job.depth == 0) {
        return error_set(error, "malformed program");
    }
    job.loads_small = small_loads(&job);
    job.result = result_column(&job, rows);
    parallel_try_rows((Range){0, rows}, run_task, &job);
    if (job.is_too_narrow) {
        column_release(&job.result);
        job.result = result_column(&job, rows);
        job.is_too_narrow = false;
        parallel_try_rows((Range){0, rows}, run_task, &job);
    }
    memory_free(job.loads_small);
    if (job.states & CELL_OVERFLOW) {
        column_release(&job.result);
        return error_set(error, "overflow: a result does not fit in 64 bits");
    }
    if (!job.states) {
        column_forget_nulls(&job.result);
    }
    *result = job.result;
    return true;
}
