/* Decodes into a spool. While one core decodes a block, another writes the one before. */
#include "codecs.h"
#include "lutra/parallel.h"
#include "spool.h"

enum { BLOCK_BYTES = 1 << 19 };
enum { DECODING, WRITING, TASKS };

typedef struct {
    Codec codec;
    Decoding decoding;
    size_t room; /* how many more bytes it may give */
    int spool;
    Buffer blocks[TASKS];
    bool succeeded[TASKS];
    Error errors[TASKS];
} Unpacking;

static bool decode_block(Unpacking *job, Buffer *block, Error *error) {
    block->length = 0;
    while (!job->decoding.is_done && block->length < BLOCK_BYTES / 2) {
        if (!decoders[job->codec].step(&job->decoding, block, error)) {
            return false;
        }
    }
    if (block->length > job->room) {
        return refuse_expansion(error);
    }
    job->room -= block->length;
    return true;
}

static void unpack_task(void *context, size_t task) {
    Unpacking *job = context;
    Buffer *block = &job->blocks[task];
    job->succeeded[task] = task == DECODING
                               ? decode_block(job, block, &job->errors[task])
                               : spool_write(job->spool, buffer_text(block), &job->errors[task]);
}

static bool unpack_blocks(Unpacking *job, Error *error) {
    bool succeeded = decode_block(job, &job->blocks[DECODING], error);
    while (succeeded && !job->decoding.is_done) {
        Buffer decoded = job->blocks[DECODING];
        job->blocks[DECODING] = job->blocks[WRITING];
        job->blocks[WRITING] = decoded;
        parallel_for(TASKS, unpack_task, job);
        succeeded = job->succeeded[DECODING] && job->succeeded[WRITING];
        if (!succeeded) {
            *error = job->errors[job->succeeded[WRITING] ? DECODING : WRITING];
        }
    }
    return succeeded && spool_write(job->spool, buffer_text(&job->blocks[DECODING]), error);
}

/* Text after the last gzip stream is copied, so that the file's reader accounts for it. Other bytes
 * are most likely a stream whose start is damaged. */
static bool keep_what_follows(const Unpacking *job, Error *error) {
    Text rest = job->codec == CODEC_GZIP ? job->decoding.input : TEXT("");
    while (rest.length > 0 && !rest.data[rest.length - 1]) {
        rest.length--;
    }
    if (memchr(rest.data, 0, rest.length)) {
        return error_set(error,
                         "the gzip stream is damaged (its last %zu bytes cannot be unpacked); "
                         "copy or capture the file again",
                         job->decoding.input.length);
    }
    return spool_write(job->spool, rest, error);
}

static bool unpack(void *context, int spool, Error *error) {
    Unpacking *job = context;
    job->spool = spool;
    job->decoding.state = decoders[job->codec].begin(job->decoding.input, error);
    if (!job->decoding.state) {
        return false;
    }
    for (size_t task = 0; task < TASKS; task++) {
        buffer_room(&job->blocks[task], BLOCK_BYTES);
    }
    bool succeeded = unpack_blocks(job, error) && keep_what_follows(job, error);
    for (size_t task = 0; task < TASKS; task++) {
        buffer_free(&job->blocks[task]);
    }
    decoders[job->codec].end(job->decoding.state);
    return succeeded;
}

bool spool_decoded(int spool, Text input, Codec codec, size_t *room, Error *error) {
    Unpacking job = {codec, {.input = input}, .room = *room};
    bool succeeded = unpack(&job, spool, error);
    *room = job.room;
    return succeeded;
}

Source *source_decode(const Source *source, Range *range, Codec codec, Error *error) {
    Text input = source_text(source, *range);
    Unpacking job = {codec, {.input = input}, .room = most_unpacked(input.length)};
    Origin origin = {.file = source_origin(source, range->start)->file, .first_line = 1};
    Source *decoded = spool_source(unpack, &job, origin, error);
    if (decoded) {
        decoded->room = job.room;
    }
    range->start = codec == CODEC_ZLIB ? range->end - job.decoding.input.length : range->end;
    return decoded;
}
