/* Records whose fields are packed bit by bit, and which have no length of their own: each must be
 * walked to find the next. Lua describes that walk as steps, and the core runs them on all cores.
 */
#ifndef LUTRA_BIT_DECODER_H
#define LUTRA_BIT_DECODER_H

#include "lutra/column.h"

enum { MAX_REGISTERS = 256, MAX_STEP_COLUMNS = 64, MAX_STEP_DEPTH = 100, NO_COLUMN = -1 };

typedef enum {
    BIT_ALIGN,   /* to a multiple of `amount` bits from the origin, which is a power of two */
    BIT_SKIP,    /* `amount` bits */
    BIT_INTEGER, /* of `amount` bits, from 1 to 64 */
    BIT_FLOAT,   /* of 32 or 64 */
    BIT_STRING,  /* up to a NUL */
    BIT_TEXT,    /* `amount` bytes, of which those before any NUL count */
    BIT_REPEAT,  /* `body`, `amount` times; `to` holds the round, from 0 */
    BIT_CHOOSE,  /* the case whose range holds the register `from`, or else `body` if it has one */
    BIT_SET,     /* stores `amount` */
    BIT_TIME,    /* stores the clock */
    BIT_PLACE,   /* stores the bits from the origin to here */
    BIT_RESTART, /* moves the origin to here, which is a whole byte */
    BIT_SEEK,    /* on to as many bits from the origin as `from` holds, or to the end */
    BIT_WRITE,   /* adds `literal` to the text that is being written */
    BIT_NUMBER,  /* adds the register `from`, an integer of `amount` bits, in `base` */
    BIT_KEEP,    /* stores that text, and starts anew */
} BitOp;

/* Steps in a row. */
typedef struct {
    uint32_t first, count;
} Block;

typedef struct {
    BitOp op;
    bool is_signed, is_big; /* big-endian fields fill a byte from its highest bit */
    bool sets_clock;        /* the integer replaces the clock's low bits, and these may wrap */
    bool writes; /* the float or text is added to what is being written, as C prints it */
    bool has_body;
    uint8_t to;   /* the register that gets the integer; 0 is never read */
    uint8_t from; /* a register; for other steps than those that name it, `amount` is times it */
    uint8_t base;
    int column; /* that gets the value, if its type can hold that */
    uint64_t amount;
    Block body, cases;
    Text literal;
} BitStep;

/* A signed range has its sign bits flipped. Those of one step ascend, and do not overlap. */
typedef struct {
    uint64_t low, high;
    Block body;
} BitCase;

/* No block may lie inside itself, or deeper than MAX_STEP_DEPTH. End with program_free. */
typedef struct {
    LIST_OF(BitStep) steps;
    LIST_OF(BitCase) cases;
    LIST_OF(Block) routines;
    Column
        column_types[MAX_STEP_COLUMNS]; /* each column's type and width; text is what was written */
    size_t column_count;
    size_t register_count;
} Program;

void program_free(Program *program);

/* Why a walk stopped early. */
typedef enum {
    STOP_NONE,
    STOP_OVERRUN,   /* a field reaches past the end */
    STOP_NO_CASE,   /* a choice has none for its value */
    STOP_MISPLACED, /* text does not start a byte, a seek goes back, or a record takes no bits */
    STOP_ENDLESS,   /* it takes far more steps than it has bits, or writes more than a cell holds */
} Stop;

/* Columns of integers with a row for each range, whose places are in bits from its origin. */
typedef struct {
    const Column *origins; /* offsets in the source */
    const Column *starts, *ends;
    const Column *routines; /* from 1; a range with none is passed over */
    const Column *clocks;   /* at the start */
} BitRanges;

/* What a walk gives after the program's own columns. First, for each record: */
enum { WALK_PARENT, WALK_SPAN, WALK_RECORD_COLUMNS };
/* And then, for each range: */
enum {
    WALK_COUNT,
    WALK_STOP,
    WALK_STOPPED_AT, /* the bit at which the first record that was not read starts */
    WALK_STOP_VALUE, /* for which there was no case */
    WALK_FIRST_TIME, /* the clock after its first record, and after its last */
    WALK_LAST_TIME,
    WALK_STEPS_BACK, /* how often the clock was less than after the record before */
    WALK_RANGE_COLUMNS,
};

/* Runs each range's routine again and again, for a record each time. Each record starts a byte.
 * Written text is kept only as symbols. The caller must throw the columns away if work was
 * cancelled. */
bool program_walk(const Program *program, Source *source, BitRanges ranges, Column *columns,
                  Error *error);

/* Runs a routine once on each span of `records`, which is text or all null. Alignment counts from
 * `origins`. Where that fails, every column is null. */
void program_apply(const Program *program, const Column *records, const Column *origins,
                   const Column *routines, Column *columns);

#endif
