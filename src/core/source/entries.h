/* The entries of a zip or tar archive, one after another, as libarchive reads them. */
#ifndef LUTRA_ENTRIES_H
#define LUTRA_ENTRIES_H

#include "lutra/archive.h"

typedef struct {
    Text name;
    size_t size; /* as the archive claims; 0 if it does not say */
} Entry;

/* Of an entry's bytes. Those before `offset` that no block has held are zeros. */
typedef struct {
    Text text; /* valid until the next block, unless it lies in the archive itself */
    size_t offset;
} EntryBlock;

typedef struct {
    /* For each regular file. It may call entries_read. */
    bool (*visit)(void *context, const Entry *entry, Error *error);
    void *context;
    Buffer latest; /* the name of the entry that a failure is about, or empty */
    bool is_after; /* the failure lies after that entry, where the next one should be */
    struct archive *reader;
} Entries;

/* The caller frees `latest`. */
bool entries_walk(Entries *entries, Text bytes, Error *error);

/* The next block of the entry that is being visited. An empty one is the last. */
bool entries_read(const Entries *entries, const Entry *entry, EntryBlock *block, Error *error);

/* Makes the next failure one of that entry. */
void entries_blame(Entries *entries, Text name);

#endif
