/* Text made of key-value pairs in any order, such as `{ id = 0x1F, name = "a, b", at = { x = 1 }
 * }`. Brackets around the whole are dropped. A separator ends a value only if a key and the sign
 * follow, and never inside quotes or brackets. */
#ifndef LUTRA_FIELDS_H
#define LUTRA_FIELDS_H

#include "lutra/column.h"

/* Texts are padded, and outlive the syntax. */
typedef struct Syntax {
    Text separator, sign; /* neither is empty */
    char quote;           /* 0 for none; inside, a backslash escapes as in C */
    bool brackets;        /* (), [] and {} nest */
    bool octal;           /* a leading 0 means base 8 */
    Text last;            /* the key whose value is all the rest, whatever that holds */
    uint32_t serial;      /* set by `syntax_prepare`; 0 if its marks hold letters or digits */
} Syntax;

/* Once for each use: what is remembered about signatures is tied to the serial number. */
void syntax_prepare(Syntax *syntax);

typedef struct {
    Text key, value; /* as they are written */
} Pair;

/* The text that `next_pair` is to read. */
Text pairs_in(const Syntax *syntax, Text text);
/* Takes a pair off the front of padded text; false when there is none. */
bool next_pair(const Syntax *syntax, Text *rest, Pair *pair);
/* A quoted value's text, which may be put in `scratch`; any other value as it is. Padded. */
Text unquoted(const Syntax *syntax, Text value, Buffer *scratch);

/* After the bracket that closes the one at `at`, or NULL. */
const char *skip_brackets(const char *at, const char *end, char quote);

enum { PAIR_SIGNATURE_BYTES = 192, PAIR_SIGNATURE_CUTS = 16, PAIR_SIGNATURE_SLOT_BITS = 9 };

typedef struct {
    uint8_t key, key_length, value, value_length; /* bytes, from the start of the text */
} Cut;

typedef struct {
    uint32_t serial;
    size_t slot, stamp; /* together, they tell this signature from any other of its thread */
    size_t length, count;
    Cut cuts[PAIR_SIGNATURE_CUTS];
    uint16_t free[PAIR_SIGNATURE_BYTES / 16]; /* a bit for each letter or digit of a value */
    char text[PAIR_SIGNATURE_BYTES];
} PairSignature;

/* The pairs of padded text all at once, and faster than by `next_pair`; NULL if it is too long.
 * Valid until this thread's next call. */
const PairSignature *signature_of_pairs(const Syntax *syntax, Text text);

static inline Pair cut_pair(Text text, Cut cut) {
    return (Pair){{text.data + cut.key, cut.key_length}, {text.data + cut.value, cut.value_length}};
}

enum { MAX_WANTED = 64 };

typedef struct {
    Text key; /* padded */
    size_t column;
} Wanted;

/* Fills columns, which are made already, from the values of the wanted keys. A column's type says
 * how to read: symbols are unquoted, and text is as written. An integer may start with 0x or 0b;
 * that of a value in brackets follows its last sign. What is absent or unreadable is null.
 * `masked`, unless NULL, is one of the columns, of symbols, that gets each whole text with a 0 in
 * the place of every value that was read. */
void fields_read(const Syntax *syntax, const Wanted *wanted, size_t wanted_count,
                 const Column *texts, Column *columns, size_t column_count, Column *masked);

#endif
