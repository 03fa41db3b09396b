/* A column as bytes, to be read back by another process. Each cell is a byte that says whether it
 * is present, and then its value: a byte for a boolean, 32 bits of length and the bytes for text,
 * and otherwise 64 bits. Numbers are little-endian. */
#ifndef LUTRA_PACK_H
#define LUTRA_PACK_H

#include "lutra/column.h"

void column_pack(const Column *column, Buffer *buffer);
/* Takes a column off the front of the bytes. Text becomes symbols. False if the bytes end too soon.
 */
bool column_unpack(Text *rest, Type type, size_t rows, Column *column);

#endif
