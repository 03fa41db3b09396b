/* A member that is stored stays where it lies. The others share a spool, and those that are then
 * compressed a second one, since a process may map only so many files. */
#include "lutra/archive.h"

#include <stdio.h>
#include <unistd.h>
#include <utf8proc.h>

#include "codecs.h"
#include "entries.h"
#include "spool.h"

typedef enum { STORED, EXTRACTED, DECODED, STORES } Store;

/* Where a member's bytes are. */
typedef struct {
    Symbol name;
    Store store;
    Range range;
} Place;

typedef struct {
    Text name; /* of the archive */
    Entries entries;
    LIST_OF(Place) places;
    Source *stores[STORES];
    int spool;      /* of the store that is being filled, or -1 until that has a member */
    size_t room;    /* how many more bytes the members may give */
    size_t claimed; /* by the members so far */
} Extraction;

static size_t length_of(Range range) {
    return range.end - range.start;
}

static bool spend(Extraction *job, size_t bytes, Error *error) {
    if (bytes > job->room) {
        return refuse_expansion(error);
    }
    job->room -= bytes;
    return true;
}

static bool check_claim(void *context, const Entry *entry, Error *error) {
    Extraction *job = context;
    if (entry->size > job->room - job->claimed) {
        return refuse_expansion(error);
    }
    job->claimed += entry->size;
    return true;
}

static size_t spool_end(const Extraction *job) {
    return (size_t)lseek(job->spool, 0, SEEK_END);
}

/* Makes the place an empty one at the end of the spool. */
static bool begin_in_spool(Extraction *job, Place *place, Store store, Error *error) {
    if (job->spool < 0) {
        job->spool = temporary_open(error);
    }
    if (job->spool < 0) {
        return false;
    }
    size_t end = spool_end(job);
    *place = (Place){place->name, store, {end, end}};
    return true;
}

static bool finish_spool(Extraction *job, Store store, Error *error) {
    if (job->spool < 0) {
        return true;
    }
    job->stores[store] =
        source_map(job->spool, spool_end(job), job->stores[STORED]->origins[0], error);
    close(job->spool);
    job->spool = -1;
    return job->stores[store] != NULL;
}

static bool move_to_spool(Extraction *job, Place *place, Error *error) {
    if (place->store == EXTRACTED) {
        return true;
    }
    Text stored = source_text(job->stores[STORED], place->range);
    if (!begin_in_spool(job, place, EXTRACTED, error)) {
        return false;
    }
    place->range.end += stored.length;
    return spool_write(job->spool, stored, error);
}

/* Fills a hole in a sparse file, so that the member has `length` bytes. */
static bool add_zeros(Extraction *job, Place *place, size_t length, Error *error) {
    if (length <= length_of(place->range)) {
        return true;
    }
    if (!spend(job, length - length_of(place->range), error) || !move_to_spool(job, place, error)) {
        return false;
    }
    place->range.end = place->range.start + length;
    if (ftruncate(job->spool, (off_t)place->range.end) != 0 || spool_end(job) != place->range.end) {
        return temporary_failed(error);
    }
    return true;
}

/* Whether the text lies in the archive, straight after what the member has so far. */
static bool grow_in_place(const Source *archive, Place *place, Text text) {
    size_t start = (uintptr_t)text.data - (uintptr_t)archive->data;
    if (place->store != STORED || start >= archive->size) {
        return false;
    }
    if (length_of(place->range) == 0) {
        place->range = (Range){start, start};
    }
    if (start != place->range.end) {
        return false;
    }
    place->range.end += text.length;
    return true;
}

static bool add_block(Extraction *job, Place *place, EntryBlock block, Error *error) {
    if (!add_zeros(job, place, block.offset, error) || !spend(job, block.text.length, error)) {
        return false;
    }
    if (grow_in_place(job->stores[STORED], place, block.text)) {
        return true;
    }
    if (!move_to_spool(job, place, error)) {
        return false;
    }
    place->range.end += block.text.length;
    return spool_write(job->spool, block.text, error);
}

static bool extract(void *context, const Entry *entry, Error *error) {
    Extraction *job = context;
    LIST_ADD(&job->places, (Place){.name = symbol_keep(entry->name)});
    Place *place = &job->places.items[job->places.count - 1];
    EntryBlock block;
    while (entries_read(&job->entries, entry, &block, error)) {
        if (block.text.length == 0) {
            return add_zeros(job, place, entry->size, error);
        }
        if (!add_block(job, place, block, error)) {
            return false;
        }
    }
    return false;
}

/* The headers come first, so that most archives that are refused cost no unpacking. */
static bool extract_all(Extraction *job, Range range, Error *error) {
    Text bytes = source_text(job->stores[STORED], range);
    job->entries.visit = check_claim;
    if (!entries_walk(&job->entries, bytes, error)) {
        return false;
    }
    job->entries.visit = extract;
    return entries_walk(&job->entries, bytes, error) && finish_spool(job, EXTRACTED, error);
}

static bool decode(Extraction *job, Place *place, Error *error) {
    Text packed = source_text(job->stores[place->store], place->range);
    Codec codec;
    if (!is_packed(packed, &codec)) {
        return true;
    }
    if (!begin_in_spool(job, place, DECODED, error) ||
        !spool_decoded(job->spool, packed, codec, &job->room, error)) {
        return false;
    }
    place->range.end = spool_end(job);
    return true;
}

static bool decode_all(Extraction *job, Error *error) {
    for (size_t i = 0; i < job->places.count; i++) {
        Place *place = &job->places.items[i];
        entries_blame(&job->entries, symbol_text(place->name));
        if (!decode(job, place, error)) {
            return false;
        }
    }
    return finish_spool(job, DECODED, error);
}

/* Whoever made the archive chose the text, so a control character or stray byte becomes \xNN. */
static void add_printable(Buffer *out, Text text) {
    for (size_t at = 0; at < text.length;) {
        const uint8_t *bytes = (const uint8_t *)text.data + at;
        utf8proc_int32_t code;
        utf8proc_ssize_t size =
            utf8proc_iterate(bytes, (utf8proc_ssize_t)(text.length - at), &code);
        if (size > 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC) {
            buffer_add(out, (Text){text.data + at, (size_t)size});
            at += (size_t)size;
        } else {
            out->length += (size_t)snprintf(buffer_room(out, 5), 5, "\\x%02x", *bytes);
            at++;
        }
    }
}

static Symbol path_of(Text archive, Symbol member) {
    Buffer path = {0};
    buffer_add(&path, archive);
    buffer_add_byte(&path, '/');
    add_printable(&path, symbol_text(member));
    Symbol symbol = symbol_keep(buffer_text(&path));
    buffer_free(&path);
    return symbol;
}

/* Of a long name, the end says most. */
static void name_culprit(const Entries *entries, Error *error) {
    enum { MOST_SHOWN = 200 };
    Buffer name = {0};
    add_printable(&name, buffer_text(&entries->latest));
    size_t left_out = name.length - min_size(name.length, MOST_SHOWN);
    while (left_out < name.length && (name.data[left_out] & 0xc0) == 0x80) {
        left_out++;
    }
    Error cause = *error;
    error_set(error, "%smember '%s%.*s': %s", entries->is_after ? "after " : "",
              left_out > 0 ? "..." : "", (int)(name.length - left_out), name.data + left_out,
              cause.message);
    buffer_free(&name);
}

/* A member may be an archive too, so each gets a share of the room that is left, by its size. */
static void list_members(const Extraction *job, ArchiveMembers *members) {
    size_t total = 1;
    for (size_t i = 0; i < job->places.count; i++) {
        total += length_of(job->places.items[i].range);
    }
    for (size_t i = 0; i < job->places.count; i++) {
        const Place *place = &job->places.items[i];
        Origin origin = {.file = path_of(job->name, place->name), .first_line = 1};
        Source *source = source_within(job->stores[place->store], place->range, origin);
        source->room = (size_t)((double)job->room * (double)source->size / (double)total);
        LIST_ADD(members, (ArchiveMember){place->name, origin.file, source});
    }
}

/* Giving as many bytes as the archive has is no expansion. */
bool members_read(ArchiveMembers *members, Source *source, Range range, Text name, Error *error) {
    Extraction job = {name, .stores = {source}, .spool = -1,
                      .room = source->room + length_of(range)};
    job.entries.context = &job;
    bool succeeded = extract_all(&job, range, error) && decode_all(&job, error);
    if (succeeded) {
        list_members(&job, members);
    } else if (job.entries.latest.length > 0) {
        name_culprit(&job.entries, error);
    }
    if (job.spool >= 0) {
        close(job.spool);
    }
    source_set_aside(source, range);
    source_release(job.stores[EXTRACTED]);
    source_release(job.stores[DECODED]);
    LIST_FREE(&job.places);
    buffer_free(&job.entries.latest);
    return succeeded;
}

void members_free(ArchiveMembers *members) {
    for (size_t i = 0; i < members->count; i++) {
        source_release(members->items[i].source);
    }
    LIST_FREE(members);
}
