/* gzip and zlib, by ISA-L, or by the slower zlib where the build has no ISA-L. */
#ifdef LUTRA_ISAL
#include <isa-l/igzip_lib.h>
#else
#define ZLIB_CONST
#include <zlib.h>
#endif

#include "inflate.h"

static const char *const WRONG_CHECKSUM = "its checksum is wrong";
static const char *const WRONG_HEADER = "its header is wrong";
static const char *const WRONG_DATA = "its data cannot be decoded";

#ifdef LUTRA_ISAL

struct Inflater {
    struct inflate_state stream;
    bool is_gzip;
};

Inflater *inflater_new(bool is_gzip) {
    Inflater *inflater = memory_zeroed(1, sizeof *inflater);
    isal_inflate_init(&inflater->stream);
    inflater->is_gzip = is_gzip;
    return inflater;
}

const char *inflater_step(Inflater *inflater, Text *input, Buffer *block, bool *has_ended) {
    struct inflate_state *stream = &inflater->stream;
    stream->crc_flag = inflater->is_gzip ? ISAL_GZIP : ISAL_ZLIB;
    stream->next_in = (uint8_t *)input->data;
    stream->avail_in = (uint32_t)min_size(input->length, INT32_MAX);
    stream->next_out = (uint8_t *)block->data + block->length;
    stream->avail_out = (uint32_t)(block->capacity - block->length);
    int status = isal_inflate(stream);
    if (status == ISAL_INCORRECT_CHECKSUM) {
        return WRONG_CHECKSUM;
    }
    if (status != ISAL_DECOMP_OK) {
        return status <= ISAL_INVALID_WRAPPER || status > 0 ? WRONG_HEADER : WRONG_DATA;
    }
    block->length = block->capacity - stream->avail_out;
    *has_ended = stream->block_state == ISAL_BLOCK_FINISH;
    int read_ahead = *has_ended ? stream->read_in_length / 8 : 0;
    *input = text_between((const char *)stream->next_in - read_ahead, input->data + input->length);
    if (*has_ended) {
        isal_inflate_reset(stream);
    }
    return NULL;
}

void inflater_free(Inflater *inflater) {
    memory_free(inflater);
}

#else

struct Inflater {
    z_stream stream;
};

static void *allocate(void *context, unsigned count, unsigned size) {
    (void)context;
    return memory_alloc(count, size);
}

static void release(void *context, void *memory) {
    (void)context;
    memory_free(memory);
}

/* It can fail only for want of memory, which `allocate` does not return from. */
Inflater *inflater_new(bool is_gzip) {
    enum { WITH_GZIP_HEADER = 16 };
    Inflater *inflater = memory_zeroed(1, sizeof *inflater);
    inflater->stream.zalloc = allocate;
    inflater->stream.zfree = release;
    (void)inflateInit2(&inflater->stream, MAX_WBITS + (is_gzip ? WITH_GZIP_HEADER : 0));
    return inflater;
}

const char *inflater_step(Inflater *inflater, Text *input, Buffer *block, bool *has_ended) {
    z_stream *stream = &inflater->stream;
    stream->next_in = (const uint8_t *)input->data;
    stream->avail_in = (uint32_t)min_size(input->length, INT32_MAX);
    stream->next_out = (uint8_t *)block->data + block->length;
    stream->avail_out = (uint32_t)(block->capacity - block->length);
    int status = inflate(stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
        const char *said = stream->msg ? stream->msg : "header";
        if (strstr(said, "header") || strstr(said, "method")) {
            return WRONG_HEADER;
        }
        return strstr(said, "check") ? WRONG_CHECKSUM : WRONG_DATA;
    }
    block->length = block->capacity - stream->avail_out;
    *has_ended = status == Z_STREAM_END;
    *input = text_between((const char *)stream->next_in, input->data + input->length);
    if (*has_ended) {
        (void)inflateReset(stream);
    }
    return NULL;
}

void inflater_free(Inflater *inflater) {
    (void)inflateEnd(&inflater->stream);
    memory_free(inflater);
}

#endif
