/* What the operators of expressions share. */
#ifndef LUTRA_OPERATOR_H
#define LUTRA_OPERATOR_H

#include "lutra/expr.h"
#include "lutra/simd.h"

typedef struct {
    Vector vector;
    const int32_t *small; /* unless NULL, it stands in the vector's place */
    int32_t room[BATCH];  /* for that */
    Type type;
    Source *source; /* of text; borrowed */
} Operand;

/* One application. The result replaces the first argument. */
typedef struct {
    Operand *arguments;
    size_t arity;
    Type type; /* of the result */
    size_t start, count;
} Call;

#define ANY_ARITY SIZE_MAX

struct Operator {
    const char *name;
    size_t arity;
    void (*run)(Call call);
    /* A null or overflowed argument gives the same as the result, whatever `run` stored. Such an
     * operator finds the merged states in its first argument. */
    bool strict;
    /* If set, it is tried first, and finds the arguments as they are. `run` gets them all wide. */
    bool (*run_small)(Call call);
};

/* Each list ends with a NULL name. */
extern const Operator number_operators[], logic_operators[], text_operators[];

static inline Text operand_text(const Operand *operand, size_t i) {
    return cell_text(operand->type, operand->source, operand->vector.cells[i]);
}

static inline Int128 operand_int128(const Operand *operand, size_t i) {
    return cell_int128(operand->type, operand->vector.cells[i]);
}

static inline double operand_float(const Operand *operand, size_t i) {
    return cell_float(operand->vector.cells[i]);
}

#endif
