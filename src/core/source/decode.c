/* Decompression and UTF-16, each into a spool. */
#include <errno.h>
#include <iconv.h>

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "spool.h"

/* Real traces expand 5 to 50 times. */
enum { MOST_EXPANSION = 500, ALWAYS_ALLOWED = 1 << 28 };

typedef struct {
    Text input;  /* what is left of it */
    size_t room; /* how many more bytes it may give */
} Decoding;

static bool keep(Decoding *job, int spool, Text text, Error *error) {
    if (text.length > job->room) {
        return error_set(error,
                         "it expands more than %d times, which no real trace does; if it is one, "
                         "unpack it first",
                         MOST_EXPANSION);
    }
    job->room -= text.length;
    return spool_write(spool, text, error);
}

static bool cut_short(const char *codec, Error *error) {
    return error_set(error, "the %s stream is cut short; copy or capture the file again", codec);
}

static bool damaged(const char *codec, const char *cause, Error *error) {
    return error_set(error, "the %s stream is damaged (%s); copy or capture the file again", codec,
                     cause);
}

/* Inflates one stream from the front of `input`, and leaves what follows it there. */
static bool inflate_stream(z_stream *stream, Decoding *job, const char *codec, int spool,
                           Error *error) {
    Text *input = &job->input;
    char block[SPOOL_BLOCK];
    int status = inflateReset(stream);
    while (status == Z_OK) {
        stream->next_in = (const Bytef *)input->data;
        stream->avail_in = (uInt)min_size(input->length, UINT32_MAX);
        stream->next_out = (Bytef *)block;
        stream->avail_out = sizeof block;
        status = inflate(stream, Z_NO_FLUSH);
        *input = text_between((const char *)stream->next_in, input->data + input->length);
        if (!keep(job, spool, (Text){block, sizeof block - stream->avail_out}, error)) {
            return false;
        }
    }
    if (status == Z_BUF_ERROR) {
        return cut_short(codec, error);
    }
    return status == Z_STREAM_END ||
           damaged(codec, stream->msg ? stream->msg : zError(status), error);
}

/* Streams may follow one another. What follows the last is left in the job. */
static bool inflate_all(Decoding *job, bool gzip, int spool, Error *error) {
    const Text *input = &job->input;
    const char *codec = gzip ? "gzip" : "zlib";
    z_stream stream = {0};
    if (inflateInit2(&stream, gzip ? 16 + MAX_WBITS : MAX_WBITS) != Z_OK) {
        return error_set(error, "out of memory");
    }
    const char *magic = input->data;
    bool ok;
    do {
        ok = inflate_stream(&stream, job, codec, spool, error);
    } while (ok && input->length > 0 && !memcmp(input->data, magic, min_size(input->length, 2)));
    inflateEnd(&stream);
    return ok;
}

static bool is_all_zeros(Text text) {
    return text.length == 0 ||
           (!text.data[0] && !memcmp(text.data, text.data + 1, text.length - 1));
}

/* Zeros after the last stream are a tape's or a block copy's padding. Anything else that is
 * appended is copied, so that the file's reader accounts for it. */
static bool from_gzip(void *input, int spool, Error *error) {
    const Text *rest = &((Decoding *)input)->input;
    return inflate_all(input, true, spool, error) &&
           (is_all_zeros(*rest) || spool_write(spool, *rest, error));
}

static bool from_zlib(void *input, int spool, Error *error) {
    return inflate_all(input, false, spool, error);
}

static bool zstd_frames(ZSTD_DCtx *context, Decoding *job, int spool, Error *error) {
    char block[SPOOL_BLOCK];
    ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound); /* zstd --long */
    ZSTD_inBuffer in = {job->input.data, job->input.length, 0};
    for (;;) {
        ZSTD_outBuffer out = {block, sizeof block, 0};
        size_t wanted = ZSTD_decompressStream(context, &out, &in);
        if (ZSTD_getErrorCode(wanted) == ZSTD_error_memory_allocation) {
            return error_set(error,
                             "the zstd stream's window does not fit in memory; unpack it first");
        }
        if (ZSTD_isError(wanted)) {
            return damaged("zstd", ZSTD_getErrorName(wanted), error);
        }
        if (!keep(job, spool, (Text){block, out.pos}, error)) {
            return false;
        }
        if (in.pos == in.size && (wanted == 0 || out.pos < out.size)) {
            return wanted == 0 || cut_short("zstd", error);
        }
    }
}

static bool from_zstd(void *input, int spool, Error *error) {
    ZSTD_DCtx *context = ZSTD_createDCtx();
    bool ok =
        context ? zstd_frames(context, input, spool, error) : error_set(error, "out of memory");
    ZSTD_freeDCtx(context);
    return ok;
}

static bool convert(iconv_t converter, Text text, int spool, Error *error) {
    char block[SPOOL_BLOCK];
    char *in = (char *)text.data;
    for (size_t left = text.length; left > 0;) {
        char *out = block;
        size_t room = sizeof block;
        if (iconv(converter, &in, &left, &out, &room) == (size_t)-1 && errno != E2BIG) {
            return error_set(error, "the UTF-16 text is damaged or cut at byte %zu",
                             text.length - left);
        }
        if (!spool_write(spool, text_between(block, out), error)) {
            return false;
        }
    }
    return true;
}

static bool from_utf16(void *input, int spool, Error *error) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) {
        return error_set(error, "cannot convert UTF-16: %s", strerror(errno));
    }
    bool ok = convert(converter, ((Decoding *)input)->input, spool, error);
    iconv_close(converter);
    return ok;
}

Source *source_decode(const Source *source, Range *range, Codec codec, Error *error) {
    static Filler *const decoders[] = {[CODEC_GZIP] = from_gzip,
                                       [CODEC_ZSTD] = from_zstd,
                                       [CODEC_ZLIB] = from_zlib,
                                       [CODEC_UTF16] = from_utf16};
    Decoding job = {source_text(source, *range),
                    max_size(ALWAYS_ALLOWED, MOST_EXPANSION * (range->end - range->start))};
    Origin origin = {.file = source_origin(source, range->start)->file, .first_line = 1};
    Source *decoded = spool_source(decoders[codec], &job, origin, error);
    range->start = codec == CODEC_ZLIB ? range->end - job.input.length : range->end;
    return decoded;
}
