#include "lutra/unpack.h"

#include <stdatomic.h>

#include "codecs.h"
#include "lutra/parallel.h"
#include "spool.h"

enum { STEP_BYTES = 1 << 18 };

/* What one core keeps from one range to the next. */
typedef struct {
    Buffer plain;
    Codec codec;
    void *state; /* of that codec, or NULL */
} Worker;

typedef struct {
    const Source *source;
    PackedRange *ranges;
    size_t count;
    /* No more ranges than jobs are under way, and they are consecutive, so they take turns. */
    Worker workers[MAX_JOBS];
    size_t jobs;
    Worker stream; /* of the streamed ranges, which are decoded as they are written */
    bool is_stream_damaged;
    size_t allowed;        /* bytes */
    atomic_size_t decoded; /* bytes, those of damaged ranges too */
    int spool;
    size_t written;
    atomic_bool has_failed;
    Error error;
} Unpacking;

static void end_codec(Worker *worker) {
    if (worker->state) {
        decoders[worker->codec].end(worker->state);
    }
    worker->state = NULL;
}

static bool decode(Unpacking *job, const PackedRange *range, Worker *worker) {
    const Decoder *decoder = &decoders[range->codec];
    Decoding decoding = {.input = source_text(job->source, range->packed)};
    Error error;
    if (!worker->state || worker->codec != range->codec) {
        end_codec(worker);
        worker->codec = range->codec;
        worker->state = decoder->begin(decoding.input, &error);
    }
    decoding.state = worker->state;
    Buffer *plain = &worker->plain;
    bool is_sound = decoding.state && decoding.input.length > 0;
    while (is_sound && !decoding.is_done) {
        Buffer step = {buffer_room(plain, STEP_BYTES), .capacity = STEP_BYTES};
        is_sound = decoder->step(&decoding, &step, &error);
        plain->length += step.length;
        job->decoded += step.length;
        is_sound = is_sound && plain->length <= range->claimed && job->decoded <= job->allowed;
    }
    return is_sound && decoding.input.length == 0 &&
           (range->claimed == UNKNOWN_SIZE || range->claimed == plain->length);
}

static void decode_range(void *context, size_t index) {
    Unpacking *job = context;
    PackedRange *range = &job->ranges[index];
    Worker worker = job->workers[index % job->jobs];
    worker.plain.length = 0;
    if (!range->is_plain && !range->is_streamed && !job->has_failed &&
        !decode(job, range, &worker)) {
        range->is_damaged = true;
        worker.plain.length = 0;
        end_codec(&worker);
    }
    job->workers[index % job->jobs] = worker;
}

static void write_text(Unpacking *job, Text text) {
    job->written += text.length;
    if (!job->has_failed) {
        job->has_failed = job->decoded > job->allowed ? !refuse_expansion(&job->error)
                                                      : !spool_write(job->spool, text, &job->error);
    }
}

/* A step that has used all of its input fails only because the stream has not ended. */
static void write_streamed(Unpacking *job, PackedRange *range) {
    const Decoder *decoder = &decoders[CODEC_ZSTD];
    Decoding decoding = {source_text(job->source, range->packed), job->stream.state, false};
    Error error;
    if (!decoding.state) {
        decoding.state = job->stream.state = decoder->begin(decoding.input, &error);
        job->is_stream_damaged |= !decoding.state;
    }
    decoding.is_done = decoding.input.length == 0;
    while (!decoding.is_done && !job->is_stream_damaged && !job->has_failed) {
        Buffer step = {buffer_room(&job->stream.plain, STEP_BYTES), .capacity = STEP_BYTES};
        job->is_stream_damaged = !decoder->step(&decoding, &step, &error) && !decoding.is_done;
        job->decoded += step.length;
        write_text(job, buffer_text(&step));
    }
    range->is_damaged = job->is_stream_damaged;
}

static void write_range(void *context, size_t index) {
    Unpacking *job = context;
    PackedRange *range = &job->ranges[index];
    size_t start = job->written;
    if (range->is_streamed) {
        write_streamed(job, range);
    } else if (range->is_plain) {
        write_text(job, source_text(job->source, range->packed));
    } else {
        write_text(job, buffer_text(&job->workers[index % job->jobs].plain));
    }
    range->plain = (Range){start, job->written};
}

static bool unpack(void *context, int spool, Error *error) {
    Unpacking *job = context;
    job->spool = spool;
    parallel_in_order(job->count, decode_range, write_range, job);
    for (Worker *worker = job->workers; worker < job->workers + job->jobs; worker++) {
        end_codec(worker);
        buffer_free(&worker->plain);
    }
    end_codec(&job->stream);
    buffer_free(&job->stream.plain);
    *error = job->error;
    return !job->has_failed;
}

/* Ranges may overlap, so the limit goes by the source's size and not by theirs. */
static bool claims_are_allowed(const Unpacking *job) {
    size_t room = job->allowed;
    for (const PackedRange *range = job->ranges; range < job->ranges + job->count; range++) {
        size_t claimed = range->claimed == UNKNOWN_SIZE ? 0 : range->claimed;
        claimed = range->is_plain ? range->packed.end - range->packed.start : claimed;
        if (claimed > room) {
            return false;
        }
        room -= claimed;
    }
    return true;
}

static void note_origins(const Unpacking *job, Source *plain) {
    plain->origin_count = job->count;
    plain->origins = memory_resize(plain->origins, job->count, sizeof(Origin));
    for (size_t i = 0; i < job->count; i++) {
        const PackedRange *range = &job->ranges[i];
        const Origin *from = source_origin(job->source, range->packed.start);
        plain->origins[i] = (Origin){range->plain.start, from->file, .first_line = 1,
                                     .first_offset = origin_offset(from, range->packed.start),
                                     .is_unpacked = from->is_unpacked || !range->is_plain};
    }
}

Source *source_unpack(const Source *source, PackedRange *ranges, size_t count, Error *error) {
    Unpacking job = {source,
                     ranges,
                     count,
                     .jobs = (size_t)parallel_jobs(),
                     .stream.codec = CODEC_ZSTD,
                     .allowed = most_unpacked(source->size)};
    if (!claims_are_allowed(&job)) {
        error_set(error,
                  "its compressed parts claim to hold more than %d times its size, which no "
                  "real trace does; it is damaged",
                  MOST_EXPANSION);
        return NULL;
    }
    Source *plain = spool_source(unpack, &job, source->origins[0], error);
    if (plain && count > 0) {
        note_origins(&job, plain);
    }
    return plain;
}
