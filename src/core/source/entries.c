#include "entries.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>

#include "lutra/parallel.h"

enum { MOST_ENTRIES = 100000, LONGEST_NAME = 4096, TAR_MAGIC_AT = 257, TAR_BLOCK = 512 };

/* libarchive hands what it is given to zlib, which counts in 32 bits. */
enum { FED_AT_ONCE = 1 << 26 };

/* One of libarchive's functions that enable a format. */
typedef int Format(struct archive *reader);

static bool has_at(Text bytes, size_t offset, Text magic) {
    return bytes.length >= offset + magic.length &&
           memcmp(bytes.data + offset, magic.data, magic.length) == 0;
}

/* Only the list at a zip's end tells links from files, and the reader that seeks goes by that. */
static Format *format_of(Text bytes) {
    if (has_at(bytes, 0, TEXT("PK\3\4"))) {
        return archive_read_support_format_zip_seekable;
    }
    if (has_at(bytes, 0, TEXT("PK\5\6\0\0\0\0\0\0\0\0"))) { /* a zip of nothing */
        return archive_read_support_format_zip_streamable;
    }
    if (has_at(bytes, TAR_MAGIC_AT, TEXT("ustar\0")) ||
        has_at(bytes, TAR_MAGIC_AT, TEXT("ustar  \0"))) {
        return archive_read_support_format_tar;
    }
    return NULL;
}

bool is_archive(Text bytes) {
    return format_of(bytes) != NULL;
}

static bool damaged(const char *cause, Error *error) {
    return error_set(error, "the archive is cut short or damaged (%.*s); copy or pack it again",
                     (int)strcspn(cause, "\n"), cause);
}

static const char *complaint(struct archive *reader) {
    const char *said = archive_error_string(reader);
    return said ? said : "it cannot be read";
}

static bool failed(struct archive *reader, Error *error) {
    const char *said = complaint(reader);
    if (strstr(said, "compression method")) {
        return error_set(
            error, "it is packed in a way that lutra cannot read (%s); unpack it first", said);
    }
    return damaged(said, error);
}

/* libarchive takes such a member for a damaged one. */
static bool is_empty_lzma(struct archive *reader, const Entry *entry) {
    return entry->size == 0 && strstr(archive_format_name(reader), "lzma");
}

bool entries_read(const Entries *entries, const Entry *entry, EntryBlock *block, Error *error) {
    const void *data = NULL;
    size_t size = 0;
    la_int64_t offset = 0;
    int status = is_empty_lzma(entries->reader, entry) ? ARCHIVE_EOF : ARCHIVE_OK;
    while (status == ARCHIVE_OK && size == 0) {
        if (parallel_cancelled()) {
            return error_set(error, "interrupted");
        }
        status = archive_read_data_block(entries->reader, &data, &size, &offset);
    }
    *block = (EntryBlock){{data, status == ARCHIVE_OK ? size : 0}, (size_t)offset};
    return status == ARCHIVE_OK || status == ARCHIVE_EOF || failed(entries->reader, error);
}

void entries_blame(Entries *entries, Text name) {
    entries->latest.length = 0;
    entries->is_after = false;
    buffer_add(&entries->latest, name);
}

/* A name that is not the UTF-8 that it should be is no damage, as long as its bytes are given. */
static bool is_sound(struct archive *reader, int status) {
    return status == ARCHIVE_OK || (status == ARCHIVE_WARN && strstr(complaint(reader), "convert"));
}

static bool is_skipped(struct archive_entry *header) {
    switch (archive_entry_filetype(header)) {
    case AE_IFDIR:
    case AE_IFLNK:
    case AE_IFCHR:
    case AE_IFBLK:
    case AE_IFIFO:
    case AE_IFSOCK:
        return true;
    default:
        return archive_entry_hardlink(header) != NULL;
    }
}

static bool take_entry(Entries *entries, struct archive_entry *header, int status, Error *error) {
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
        return failed(entries->reader, error);
    }
    const char *name = archive_entry_pathname(header);
    if (!name || strlen(name) > LONGEST_NAME) {
        return error_set(error, "a member's name is unreadable or too long; unpack it first");
    }
    Entry entry = {{name, strlen(name)}, (size_t)archive_entry_size(header)};
    entries_blame(entries, entry.name);
    if (!is_sound(entries->reader, status)) {
        return failed(entries->reader, error);
    }
    if (is_skipped(header)) {
        return true;
    }
    if (archive_entry_filetype(header) != AE_IFREG) { /* no checksum covers that in a zip */
        return damaged("its type is unknown", error);
    }
    if (archive_entry_is_encrypted(header)) {
        return error_set(error, "it is encrypted; unpack it first");
    }
    return entries->visit(entries->context, &entry, error);
}

static bool take_entries(Entries *entries, Error *error) {
    for (size_t count = 0;; count++) {
        struct archive_entry *header;
        entries->is_after = true;
        int status = archive_read_next_header(entries->reader, &header);
        if (status == ARCHIVE_EOF) {
            return true;
        }
        if (count == MOST_ENTRIES) {
            entries_blame(entries, TEXT(""));
            return error_set(error, "it has more than 100,000 members; unpack those that you need");
        }
        if (!take_entry(entries, header, status, error)) {
            return false;
        }
        if (archive_read_data_skip(entries->reader) != ARCHIVE_OK) {
            return failed(entries->reader, error);
        }
    }
}

/* libarchive is content if a tar stops between two members, or at a header that has been zeroed. */
static bool check_tar_end(struct archive *reader, Text bytes, Error *error) {
    size_t end = (size_t)archive_read_header_position(reader);
    if (end + TAR_BLOCK > bytes.length) {
        return damaged("its end is missing", error);
    }
    for (size_t at = (size_t)archive_filter_bytes(reader, 0); at < bytes.length; at++) {
        if (bytes.data[at]) {
            return damaged("it goes on after its end", error);
        }
    }
    return true;
}

static bool open_as(Entries *entries, Format *format, Text bytes) {
    archive_read_free(entries->reader);
    entries->reader = archive_read_new();
    return entries->reader && format(entries->reader) == ARCHIVE_OK &&
           archive_read_open_memory2(entries->reader, bytes.data, bytes.length, FED_AT_ONCE) ==
               ARCHIVE_OK;
}

/* Where the first member's bytes start, or -1 if it is a link or cannot be read. */
static la_int64_t first_start(Entries *entries, Format *format, Text bytes) {
    struct archive_entry *header;
    if (!open_as(entries, format, bytes) ||
        archive_read_next_header(entries->reader, &header) < ARCHIVE_WARN ||
        archive_entry_filetype(header) == AE_IFLNK) {
        return -1;
    }
    return archive_filter_bytes(entries->reader, 0);
}

/* In a zip that is cut soon after a zip that it holds, libarchive finds the inner one's list. */
static bool has_foreign_list(Entries *entries, Text bytes) {
    la_int64_t listed = first_start(entries, archive_read_support_format_zip_seekable, bytes);
    la_int64_t found = first_start(entries, archive_read_support_format_zip_streamable, bytes);
    return found >= 0 && listed > found;
}

/* Reads a zip that has lost its list from the front, to say in which member it stops. */
static bool find_cut(Entries *entries, Text bytes, Error *error) {
    if (open_as(entries, archive_read_support_format_zip_streamable, bytes) &&
        !take_entries(entries, error)) {
        return false;
    }
    return damaged("its list of members is missing", error);
}

static bool walk(Entries *entries, Text bytes, Error *error) {
    Format *format = format_of(bytes);
    if (format == archive_read_support_format_zip_seekable) {
        if (has_foreign_list(entries, bytes) || !open_as(entries, format, bytes)) {
            return find_cut(entries, bytes, error);
        }
    } else if (!open_as(entries, format, bytes)) {
        return damaged("its first header cannot be read", error);
    }
    if (!take_entries(entries, error)) {
        return false;
    }
    return format != archive_read_support_format_tar ||
           check_tar_end(entries->reader, bytes, error);
}

/* libarchive gives names in the locale's encoding, and none that this cannot hold. */
static locale_t utf8_locale(void) {
    static locale_t locale;
    if (!locale) {
        locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    }
    if (!locale) {
        locale = newlocale(LC_CTYPE_MASK, "en_US.UTF-8", NULL);
    }
    return locale;
}

bool entries_walk(Entries *entries, Text bytes, Error *error) {
    locale_t before = uselocale(utf8_locale());
    entries_blame(entries, TEXT(""));
    bool succeeded = walk(entries, bytes, error);
    archive_read_free(entries->reader);
    entries->reader = NULL;
    uselocale(before);
    return succeeded;
}
