#include "codecs.h"

#include <errno.h>
#include <iconv.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "inflate.h"

bool refuse_expansion(Error *error) {
    return error_set(error,
                     "it expands more than %d times, which no real trace does; if it is one, "
                     "unpack it first",
                     MOST_EXPANSION);
}

static bool cut_short(const char *codec, Error *error) {
    return error_set(error, "the %s stream is cut short; copy or capture the file again", codec);
}

static bool damaged(const char *codec, const char *cause, Error *error) {
    return error_set(error, "the %s stream is damaged (%s); copy or capture the file again", codec,
                     cause);
}

static Text after(Text text, size_t count) {
    return (Text){text.data + count, text.length - count};
}

typedef struct {
    Inflater *inflater;
    bool is_gzip;
    Text magic; /* of the first stream */
} Inflation;

static void *begin_inflating(Text input, bool is_gzip) {
    Inflation *inflation = memory_alloc(1, sizeof *inflation);
    *inflation =
        (Inflation){inflater_new(is_gzip), is_gzip, {input.data, min_size(input.length, 2)}};
    return inflation;
}

static void *begin_gzip(Text input, Error *error) {
    (void)error;
    return begin_inflating(input, true);
}

static void *begin_zlib(Text input, Error *error) {
    (void)error;
    return begin_inflating(input, false);
}

/* Streams may follow one another. What follows the last is left in the job. */
static bool inflate_step(Decoding *job, Buffer *block, Error *error) {
    const Inflation *inflation = job->state;
    const char *codec = inflation->is_gzip ? "gzip" : "zlib";
    bool has_ended = false;
    const char *fault = inflater_step(inflation->inflater, &job->input, block, &has_ended);
    if (fault) {
        return damaged(codec, fault, error);
    }
    if (!has_ended) {
        return job->input.length > 0 || block->length == block->capacity || cut_short(codec, error);
    }
    while (inflation->is_gzip && job->input.length > 0 && !job->input.data[0]) {
        job->input = after(job->input, 1); /* a block copy's padding */
    }
    job->is_done =
        job->input.length == 0 || memcmp(job->input.data, inflation->magic.data,
                                         min_size(job->input.length, inflation->magic.length)) != 0;
    return true;
}

static void end_inflating(void *state) {
    inflater_free(((Inflation *)state)->inflater);
    memory_free(state);
}

static void *begin_zstd(Text input, Error *error) {
    (void)input;
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (!context) {
        error_set(error, "out of memory");
        return NULL;
    }
    ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound); /* zstd --long */
    return context;
}

static bool zstd_step(Decoding *job, Buffer *block, Error *error) {
    ZSTD_inBuffer in = {job->input.data, job->input.length, 0};
    ZSTD_outBuffer out = {block->data, block->capacity, block->length};
    size_t wanted = ZSTD_decompressStream(job->state, &out, &in);
    if (ZSTD_getErrorCode(wanted) == ZSTD_error_memory_allocation) {
        return error_set(error, "the zstd stream's window does not fit in memory; unpack it first");
    }
    if (ZSTD_isError(wanted)) {
        return damaged("zstd", ZSTD_getErrorName(wanted), error);
    }
    block->length = out.pos;
    job->input = after(job->input, in.pos);
    job->is_done = job->input.length == 0 && (wanted == 0 || out.pos < out.size);
    return !job->is_done || wanted == 0 || cut_short("zstd", error);
}

static void end_zstd(void *context) {
    ZSTD_freeDCtx(context);
}

static bool start_xz(lzma_stream *stream, Error *error) {
    enum { MOST_MEMORY = 1 << 30 }; /* xz -9 needs 65 MiB */
    return lzma_stream_decoder(stream, MOST_MEMORY, LZMA_CONCATENATED) == LZMA_OK ||
           error_set(error, "out of memory");
}

static void end_xz(void *stream) {
    lzma_end(stream);
    memory_free(stream);
}

static void *begin_xz(Text input, Error *error) {
    (void)input;
    lzma_stream *stream = memory_zeroed(1, sizeof *stream);
    if (!start_xz(stream, error)) {
        end_xz(stream);
        return NULL;
    }
    return stream;
}

static bool xz_step(Decoding *job, Buffer *block, Error *error) {
    lzma_stream *stream = job->state;
    stream->next_in = (const uint8_t *)job->input.data;
    stream->avail_in = job->input.length;
    stream->next_out = (uint8_t *)block->data + block->length;
    stream->avail_out = block->capacity - block->length;
    lzma_ret status = lzma_code(stream, LZMA_FINISH);
    block->length = block->capacity - stream->avail_out;
    job->input = after(job->input, job->input.length - stream->avail_in);
    job->is_done = status == LZMA_STREAM_END;
    switch (status) {
    case LZMA_OK:
        return true;
    case LZMA_STREAM_END:
        return start_xz(stream, error); /* the state may serve another input */
    case LZMA_BUF_ERROR:
        return cut_short("xz", error);
    case LZMA_MEM_ERROR:
    case LZMA_MEMLIMIT_ERROR:
        return error_set(error, "the xz stream's window does not fit in memory; unpack it first");
    default:
        return damaged("xz", "invalid data", error);
    }
}

typedef struct {
    iconv_t converter;
    const char *start; /* of the input */
} Conversion;

static void *begin_utf16(Text input, Error *error) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) {
        error_set(error, "cannot convert UTF-16: %s", strerror(errno));
        return NULL;
    }
    Conversion *conversion = memory_alloc(1, sizeof *conversion);
    *conversion = (Conversion){converter, input.data};
    return conversion;
}

static bool utf16_step(Decoding *job, Buffer *block, Error *error) {
    const Conversion *conversion = job->state;
    char *in = (char *)job->input.data;
    char *out = block->data + block->length;
    size_t room = block->capacity - block->length;
    if (iconv(conversion->converter, &in, &job->input.length, &out, &room) == (size_t)-1 &&
        errno != E2BIG) {
        return error_set(error, "the UTF-16 text is damaged or cut at byte %td",
                         in - conversion->start);
    }
    block->length = block->capacity - room;
    job->input.data = in;
    job->is_done = job->input.length == 0;
    return true;
}

static void end_utf16(void *state) {
    iconv_close(((Conversion *)state)->converter);
    memory_free(state);
}

const Decoder decoders[] = {
    [CODEC_GZIP] = {begin_gzip, inflate_step, end_inflating},
    [CODEC_ZSTD] = {begin_zstd, zstd_step, end_zstd},
    [CODEC_ZLIB] = {begin_zlib, inflate_step, end_inflating},
    [CODEC_UTF16] = {begin_utf16, utf16_step, end_utf16},
    [CODEC_XZ] = {begin_xz, xz_step, end_xz},
};
