#define ZLIB_CONST
#include <zlib.h>

#include "lutra/write.h"

bool write_gzip(Buffer *buffer, Text text, Error *error) {
    enum { WITH_GZIP_HEADER = 16, MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = (const Bytef *)text.data, .avail_in = (uInt)text.length};
    if (text.length > INT32_MAX ||
        deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
                     MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
        return error_set(error, "the text is too long to compress");
    }
    stream.avail_out = (uInt)deflateBound(&stream, text.length);
    stream.next_out = (Bytef *)buffer_room(buffer, stream.avail_out);
    deflate(&stream, Z_FINISH); /* which cannot fail with so much room */
    buffer->length += stream.total_out;
    deflateEnd(&stream);
    return true;
}
