/* Interned text. One table serves the whole process, so equal text has one number in every column.
 * Numbers depend on thread timing: no result may depend on their order. Interning and reading are
 * safe on any thread. A symbol, and the address of its text, last until the next sweep. */
#ifndef LUTRA_SYMBOL_H
#define LUTRA_SYMBOL_H

#include <stdint.h>

#include "lutra/text.h"

/* Always positive. */
typedef int32_t Symbol;

Symbol symbol_intern(Text text);
/* Faster, for text that is followed by TEXT_PADDING readable bytes. */
Symbol symbol_intern_padded(Text text);
Text symbol_text(Symbol symbol);

/* The rest is for the main thread, while no other is at work. */

/* A symbol that no sweep frees, and whose text never moves. */
Symbol symbol_keep(Text text);

/* Roughly, the bytes that symbols take. */
size_t symbol_bytes(void);
/* Spares a symbol in the next sweep. Any number that is no symbol is passed over. */
void symbol_mark(int64_t cell);
/* Frees the symbols that are neither kept nor marked since the last sweep. */
void symbol_sweep(void);
/* How many sweeps there have been. What remembers symbols must forget them when this changes. */
extern uint32_t symbol_sweeps;

#endif
