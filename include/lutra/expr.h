/* Column expressions. Lua parses them and checks their types; the core runs the postfix program
 * that results, a batch of rows at a time, on all cores. */
#ifndef LUTRA_EXPR_H
#define LUTRA_EXPR_H

#include "lutra/column.h"

typedef struct Operator Operator;

/* Pushes `column`, or else replaces the operator's arguments by a result of `type`. */
typedef struct {
    const Column *column;
    const Operator *op;
    size_t arity; /* the operator's own, unless it takes any number */
    Type type;
} Instruction;

/* NULL for an unknown name. */
const Operator *operator_named(const char *name);

/* Every column in the program has `rows` rows. Fails when a result does not fit its type. */
bool expr_run(const Instruction *program, size_t length, size_t rows, Column *result, Error *error);

#endif
