/* Keeps text from a trace as text wherever it is written. */
#include <utf8proc.h>

#include "lutra/notice.h"
#include "render.h"

enum { INVALID = -1 };

/* Takes one character off the front, or one byte that is not valid UTF-8. */
static Text next_character(Text *text, int32_t *code) {
    utf8proc_ssize_t length =
        utf8proc_iterate((const uint8_t *)text->data, (utf8proc_ssize_t)text->length, code);
    Text character = {text->data, length > 0 ? (size_t)length : 1};
    *code = length > 0 ? *code : INVALID;
    *text = (Text){text->data + character.length, text->length - character.length};
    return character;
}

static bool is_printable_ascii(char byte) {
    return byte >= ' ' && byte <= '~';
}

static void add_code(Buffer *buffer, const char *format, unsigned code) {
    enum { ROOM = 16 };
    buffer->length += (size_t)snprintf(buffer_room(buffer, ROOM), ROOM, format, code);
}

static bool plain_in_json(char byte) {
    return is_printable_ascii(byte) && byte != '"' && byte != '\\';
}

static void add_to_json(Buffer *buffer, Text character, int32_t code) {
    if (code == INVALID) {
        buffer_add(buffer, TEXT("\xef\xbf\xbd"));
    } else if (code == '"' || code == '\\') {
        add_code(buffer, "\\%c", (unsigned)code);
    } else if (code < 0xa0) {
        add_code(buffer, code == '\n' ? "\\n" : code == '\t' ? "\\t" : "\\u%04x", (unsigned)code);
    } else {
        buffer_add(buffer, character);
    }
}

static bool plain_in_html(char byte) {
    return is_printable_ascii(byte) && !strchr("&<>\"'", byte);
}

static void add_to_html(Buffer *buffer, Text character, int32_t code) {
    if (code >= 0xa0 || code == '\n' || code == '\t') {
        buffer_add(buffer, character);
    } else {
        add_code(buffer, "&#%u;", code >= ' ' && code <= '~' ? (unsigned)code : 0xfffd);
    }
}

/* Unicode's controls of direction, and its separators of lines, move the text around them. */
static bool rearranges_line(int32_t code) {
    return code == 0x061c || code == 0x200e || code == 0x200f ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static void add_to_terminal(Buffer *buffer, Text character, int32_t code) {
    if (code >= 0xa0 && !rearranges_line(code)) {
        buffer_add(buffer, character);
        return;
    }
    for (size_t i = 0; i < character.length; i++) {
        add_code(buffer, "\\x%02x", (uint8_t)character.data[i]);
    }
}

/* Copies runs of plain bytes, and hands each other character to `add`. */
static inline void escape_with(Buffer *buffer, Text text, bool (*is_plain)(char),
                               void (*add)(Buffer *, Text, int32_t)) {
    while (text.length > 0) {
        size_t plain = 0;
        while (plain < text.length && is_plain(text.data[plain])) {
            plain++;
        }
        buffer_add(buffer, (Text){text.data, plain});
        text = (Text){text.data + plain, text.length - plain};
        if (text.length > 0) {
            int32_t code;
            Text character = next_character(&text, &code);
            add(buffer, character, code);
        }
    }
}

static void write_csv(Buffer *buffer, Text text, bool guard) {
    bool quoted = false;
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.data[i];
        quoted |= byte == ',' || byte == '"' || byte == '\n' || byte == '\r';
    }
    if (quoted) {
        buffer_add_byte(buffer, '"');
    }
    if (guard && text.length > 0 && text.data[0] && strchr("=+-@\t\r", text.data[0])) {
        buffer_add_byte(buffer, '\'');
        notice_post(NOTICE_FORMULA);
    }
    for (const char *quote; quoted && (quote = memchr(text.data, '"', text.length));) {
        buffer_add(buffer, text_between(text.data, quote + 1));
        buffer_add_byte(buffer, '"');
        text = text_between(quote + 1, text.data + text.length);
    }
    buffer_add(buffer, text);
    if (quoted) {
        buffer_add_byte(buffer, '"');
    }
}

static void write_csv_for_terminal(Buffer *buffer, Text text) {
    Buffer cell = {0};
    write_csv(&cell, text, true);
    escape_with(buffer, (Text){cell.data, cell.length}, is_printable_ascii, add_to_terminal);
    memory_free(cell.data);
}

static void write_hexdump(Buffer *buffer, Text text) {
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < text.length; i++) {
        buffer_add_byte(buffer, digits[(uint8_t)text.data[i] >> 4]);
        buffer_add_byte(buffer, digits[text.data[i] & 15]);
    }
}

static void write_base64(Buffer *buffer, Text text) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t start = 0; start < text.length; start += 3) {
        uint32_t bits = 0;
        size_t count = 0;
        for (; count < 3 && start + count < text.length; count++) {
            bits |= (uint32_t)(uint8_t)text.data[start + count] << (16 - 8 * count);
        }
        char group[] = "====";
        for (size_t i = 0; i <= count; i++) {
            group[i] = digits[(bits >> (18 - 6 * i)) & 63];
        }
        buffer_add(buffer, (Text){group, 4});
    }
}

static bool is_ascii(char byte) {
    return (uint8_t)byte < 0x80;
}

static bool is_all_ascii(Text text) {
    uint8_t bits = 0;
    for (size_t i = 0; i < text.length; i++) {
        bits |= (uint8_t)text.data[i];
    }
    return bits < 0x80;
}

static void add_valid(Buffer *buffer, Text character, int32_t code) {
    buffer_add(buffer, code == INVALID ? TEXT("\xef\xbf\xbd") : character);
}

static void write_utf8(Buffer *buffer, Text text) {
    if (is_all_ascii(text)) {
        buffer_add(buffer, text);
    } else {
        escape_with(buffer, text, is_ascii, add_valid);
    }
}

void write_escaped(Buffer *buffer, Text text, Escape escape) {
    switch (escape) {
    case ESCAPE_JSON:
        buffer_add_byte(buffer, '"');
        escape_with(buffer, text, plain_in_json, add_to_json);
        buffer_add_byte(buffer, '"');
        break;
    case ESCAPE_JSON_OBJECT:
        write_json_object(buffer, text);
        break;
    case ESCAPE_CSV:
    case ESCAPE_CSV_EXACT:
        write_csv(buffer, text, escape == ESCAPE_CSV);
        break;
    case ESCAPE_CSV_TERMINAL:
        write_csv_for_terminal(buffer, text);
        break;
    case ESCAPE_HTML:
        escape_with(buffer, text, plain_in_html, add_to_html);
        break;
    case ESCAPE_TERMINAL:
        escape_with(buffer, text, is_printable_ascii, add_to_terminal);
        break;
    case ESCAPE_UTF8:
        write_utf8(buffer, text);
        break;
    case ESCAPE_HEXDUMP:
        write_hexdump(buffer, text);
        break;
    case ESCAPE_BASE64:
        write_base64(buffer, text);
        break;
    default:
        buffer_add(buffer, text);
    }
}

size_t display_width(Text text) {
    if (is_all_ascii(text)) {
        return text.length;
    }
    size_t width = 0;
    while (text.length > 0) {
        int32_t code;
        next_character(&text, &code);
        width += code < 0x80 ? 1 : (size_t)utf8proc_charwidth(code);
    }
    return width;
}
