/* Comparison and Lua's logic, with null as nil. Compared operands are both integers, both floats,
 * both booleans or both textual, unless one is all null. */
#include "lutra/ops.h"
#include "operator.h"

static inline int compare(const Operand *a, const Operand *b, size_t i) {
    if (is_textual(a->type)) {
        return text_compare(operand_text(a, i), operand_text(b, i));
    }
    if (a->type == TYPE_FLOAT) {
        return (operand_float(a, i) > operand_float(b, i)) -
               (operand_float(a, i) < operand_float(b, i));
    }
    return (operand_int128(a, i) > operand_int128(b, i)) -
           (operand_int128(a, i) < operand_int128(b, i));
}

VECTORISED static void equal(Call call) {
    Operand *a = call.arguments;
    const Operand *b = a + 1;
    Vector *x = &a->vector;
    const Vector *y = &b->vector;
    if (b->type == TYPE_NULL || (a->type == b->type && a->type != TYPE_TEXT)) {
        for (size_t i = 0; i < call.count; i++) {
            x->cells[i] = (x->cells[i] == y->cells[i]) & (x->states[i] == y->states[i]);
        }
    } else {
        for (size_t i = 0; i < call.count; i++) {
            bool present = !(x->states[i] | y->states[i]);
            x->cells[i] = present ? compare(a, b, i) == 0 : x->states[i] == y->states[i];
        }
    }
    for (size_t i = 0; i < call.count; i++) {
        x->states[i] = (x->states[i] | y->states[i]) & CELL_OVERFLOW;
    }
}

INLINE void order_below(Call call, int bound) {
    Operand *a = call.arguments;
    if (a[0].type == TYPE_INT && a[1].type == TYPE_INT) {
        for (size_t i = 0; i < call.count; i++) {
            int64_t x = a[0].vector.cells[i];
            a[0].vector.cells[i] = bound ? x <= a[1].vector.cells[i] : x < a[1].vector.cells[i];
        }
        return;
    }
    if (a->type == TYPE_FLOAT) {
        for (size_t i = 0; i < call.count; i++) {
            double x = operand_float(a, i);
            a->vector.cells[i] = bound ? x <= operand_float(a + 1, i) : x < operand_float(a + 1, i);
        }
        return;
    }
    for (size_t i = 0; i < call.count; i++) {
        a->vector.cells[i] = !a->vector.states[i] && compare(a, a + 1, i) < bound;
    }
}

VECTORISED static void less(Call call) {
    order_below(call, 0);
}

VECTORISED static void less_or_equal(Call call) {
    order_below(call, 1);
}

VECTORISED static void negate(Call call) {
    Vector *x = &call.arguments->vector;
    Type type = call.arguments->type;
    for (size_t i = 0; i < call.count; i++) {
        x->cells[i] = !is_true(type, x, i);
        x->states[i] &= CELL_OVERFLOW;
    }
}

/* Takes the second argument where `wanted` says so of the first. An overflow there stays. */
INLINE void choose(Call call, bool wanted, uint8_t state_if_kept) {
    Operand *a = call.arguments;
    Vector *restrict x = &a->vector;
    const Vector *restrict y = &a[1].vector;
    Type type = a->type;
    for (size_t i = 0; i < call.count; i++) {
        int64_t take = -(int64_t)(is_true(type, x, i) == wanted);
        x->cells[i] = (y->cells[i] & take) | (x->cells[i] & ~take);
        x->states[i] = (uint8_t)((x->states[i] & CELL_OVERFLOW) | (y->states[i] & take) |
                                 ((x->states[i] | state_if_kept) & ~take));
    }
    a->source = a[1].type == TYPE_TEXT ? a[1].source : a->source;
}

/* A column of another type cannot hold false, so there it becomes null. */
VECTORISED static void both(Call call) {
    choose(call, true, call.type == TYPE_BOOL ? 0 : CELL_NULL);
}

VECTORISED static void either(Call call) {
    choose(call, false, 0);
}

/* if a then b else c. An overflow in the branch that is not taken does no harm. */
VECTORISED static void branch(Call call) {
    Operand *a = call.arguments;
    Vector *restrict x = &a->vector;
    const Vector *restrict yes = &a[1].vector;
    const Vector *restrict no = &a[2].vector;
    Type type = a->type;
    for (size_t i = 0; i < call.count; i++) {
        int64_t take = -(int64_t)is_true(type, x, i);
        x->cells[i] = (yes->cells[i] & take) | (no->cells[i] & ~take);
        x->states[i] = (uint8_t)((x->states[i] & CELL_OVERFLOW) | (yes->states[i] & take) |
                                 (no->states[i] & ~take));
    }
    a->source = a[1].type == TYPE_TEXT ? a[1].source : a[2].source;
}

/* Comparison and logic on narrow cells, which cannot have overflowed. A result may take the place
 * of the first argument's cells. */

/* Floats and spans are compared by more than their cells. */
static bool compares_as_cells(const Operand *operand) {
    return operand->small && operand->type != TYPE_FLOAT && operand->type != TYPE_TEXT;
}

VECTORISED static bool equal_small(Call call) {
    Operand *a = call.arguments;
    if (!compares_as_cells(a) || !compares_as_cells(a + 1)) {
        return false;
    }
    const int32_t *x = a[0].small;
    const int32_t *y = a[1].small;
    CELL_BY_CELL for (size_t i = 0; i < call.count; i++) {
        a->room[i] = x[i] == y[i];
    }
    a->small = a->room;
    return true;
}

INLINE bool order_small(Call call, bool may_be_equal) {
    Operand *a = call.arguments;
    if (!a[0].small || !a[1].small || a[0].type != TYPE_INT || a[1].type != TYPE_INT) {
        return false;
    }
    const int32_t *x = a[0].small;
    const int32_t *y = a[1].small;
    CELL_BY_CELL for (size_t i = 0; i < call.count; i++) {
        int32_t holds = may_be_equal ? x[i] <= y[i] : x[i] < y[i];
        a->room[i] = ((x[i] == NARROW_NULL) | (y[i] == NARROW_NULL)) ? NARROW_NULL : holds;
    }
    a->small = a->room;
    return true;
}

VECTORISED static bool less_small(Call call) {
    return order_small(call, false);
}

VECTORISED static bool less_or_equal_small(Call call) {
    return order_small(call, true);
}

VECTORISED static bool negate_small(Call call) {
    Operand *a = call.arguments;
    const int32_t *x = a->small;
    int32_t untrue = untrue_cell(a->type);
    if (!x) {
        return false;
    }
    CELL_BY_CELL for (size_t i = 0; i < call.count; i++) {
        a->room[i] = !is_true_cell(x[i], untrue);
    }
    a->small = a->room;
    return true;
}

INLINE void keep_where_true(Operand *condition, const Vector *restrict values, size_t count) {
    const int32_t *x = condition->small;
    int32_t untrue = untrue_cell(condition->type);
    Vector *restrict result = &condition->vector;
    for (size_t i = 0; i < count; i++) {
        result->cells[i] = values->cells[i] & -(int64_t)is_true_cell(x[i], untrue);
    }
    for (size_t i = 0; i < count; i++) {
        uint8_t state = values->states[i];
        result->states[i] = is_true_cell(x[i], untrue) ? state : CELL_NULL;
    }
    condition->small = NULL;
}

VECTORISED static bool both_small(Call call) {
    Operand *a = call.arguments;
    const int32_t *x = a[0].small;
    const int32_t *y = a[1].small;
    if (!x || (!y && call.type == TYPE_BOOL)) {
        return false;
    }
    a->source = a[1].source;
    if (!y) {
        keep_where_true(a, &a[1].vector, call.count);
        return true;
    }
    int32_t untrue = untrue_cell(a->type);
    int32_t kept_bits = call.type == TYPE_BOOL ? 0 : NARROW_NULL;
    CELL_BY_CELL for (size_t i = 0; i < call.count; i++) {
        int32_t second = y[i];
        a->room[i] = is_true_cell(x[i], untrue) ? second : x[i] | kept_bits;
    }
    a->small = a->room;
    return true;
}

VECTORISED static bool either_small(Call call) {
    Operand *a = call.arguments;
    const int32_t *x = a[0].small;
    const int32_t *y = a[1].small;
    if (!x || !y || call.type == TYPE_TEXT) {
        return false;
    }
    int32_t untrue = untrue_cell(a->type);
    CELL_BY_CELL for (size_t i = 0; i < call.count; i++) {
        int32_t second = y[i];
        a->room[i] = is_true_cell(x[i], untrue) ? x[i] : second;
    }
    a->small = a->room;
    return true;
}

VECTORISED static bool branch_small(Call call) {
    Operand *a = call.arguments;
    const int32_t *x = a[0].small;
    const int32_t *yes = a[1].small;
    const int32_t *no = a[2].small;
    if (!x || !yes || !no || call.type == TYPE_TEXT) {
        return false;
    }
    int32_t untrue = untrue_cell(a->type);
    CELL_BY_CELL for (size_t i = 0; i < call.count; i++) {
        int32_t first = yes[i];
        int32_t second = no[i];
        a->room[i] = is_true_cell(x[i], untrue) ? first : second;
    }
    a->small = a->room;
    return true;
}

const Operator logic_operators[] = {
    {"==", 2, equal, false, equal_small},
    {"<", 2, less, true, less_small},
    {"<=", 2, less_or_equal, true, less_or_equal_small},
    {"not", 1, negate, false, negate_small},
    {"and", 2, both, false, both_small},
    {"or", 2, either, false, either_small},
    {"if", 3, branch, false, branch_small},
    {0},
};
