/* The regular files in a zip or tar archive, each as a source. Nothing is written under a name. */
#ifndef LUTRA_ARCHIVE_H
#define LUTRA_ARCHIVE_H

#include "lutra/source.h"

typedef struct {
    Symbol name; /* whatever bytes the archive gives */
    Symbol path; /* the archive's name, a slash, and that name made safe to print */
    Source *source;
} ArchiveMember;

/* Zero-initialise to start; end with members_free. */
typedef LIST_OF(ArchiveMember) ArchiveMembers;

/* Goes by a few bytes at the start. */
bool is_archive(Text bytes);

/* Lists the files of the archive in `range`, in its order, with gzip and zstd unpacked. Together
 * they may give no more than the source's room, and what they leave is shared among them. An
 * error names the member at fault. */
bool members_read(ArchiveMembers *members, Source *source, Range range, Text name, Error *error);
void members_free(ArchiveMembers *members);

#endif
