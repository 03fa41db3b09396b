#ifndef LUTRA_INFLATE_H
#define LUTRA_INFLATE_H

#include <stdint.h>

#include "lutra/memory.h"
#include "lutra/size.h"
#include "lutra/text.h"

typedef struct Inflater Inflater;

Inflater *inflater_new(bool is_gzip);
void inflater_free(Inflater *inflater);

/* Takes what it can off `input`, and adds to `block` within its capacity. After the end of a stream
 * it is ready for another. Gives what is damaged, or NULL. */
const char *inflater_step(Inflater *inflater, Text *input, Buffer *block, bool *has_ended);

#endif
