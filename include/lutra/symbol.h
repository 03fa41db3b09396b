/* Interned text. One table serves the whole process, so equal text has one number in every column,
 * and it is never freed. Numbers depend on thread timing: no result may depend on their order.
 * Safe on any thread. */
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

#endif
