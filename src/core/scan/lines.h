/* What the scans of a source share: taking lines off a chunk, and accounting for them. */
#ifndef LUTRA_LINES_H
#define LUTRA_LINES_H

#include "store.h"

static inline Text trimmed(Text text) {
    const char *end = text.data + text.length;
    while (end > text.data && is_blank(end[-1])) {
        end--;
    }
    return text_between(skip_blanks(text.data, end), end);
}

typedef struct {
    const Source *source;
    Range rest;
    size_t hole; /* the next NUL byte, or the chunk's end */
    Tally tally;
} Lines;

/* NUL bytes are a hole in the file, which has taken the ends of other lines with it. */
static inline size_t next_hole(const Source *source, Range rest) {
    const char *hole = memchr(source->data + rest.start, 0, rest.end - rest.start);
    return hole ? (size_t)(hole - source->data) : rest.end;
}

static inline Lines lines_of(const Source *source, Range chunk) {
    return (Lines){source, chunk, next_hole(source, chunk), {0}};
}

/* Takes the next line, and gives it without its line ending. */
INLINE Range next_line(Lines *lines) {
    const char *data = lines->source->data;
    Range *rest = &lines->rest;
    const char *newline = memchr(data + rest->start, '\n', rest->end - rest->start);
    Range line = {rest->start, newline ? (size_t)(newline - data) : rest->end};
    rest->start = line.end + 1;
    while (line.end > line.start && data[line.end - 1] == '\r') {
        line.end--;
    }
    return line;
}

/* Matches the line that was just taken into `row`, and counts it. False unless it is used. */
INLINE bool use_line(Lines *lines, Range line, Matcher *matcher, size_t row) {
    Text text = trimmed(source_text(lines->source, line));
    bool has_hole = lines->hole < line.end;
    if (has_hole) {
        lines->hole = next_hole(lines->source, (Range){line.end, lines->rest.end});
    }
    bool readable = text.length > 0 && line.end - line.start <= MAX_TEXT_LENGTH && !has_hole;
    const Alternative *found = readable ? match_into(matcher, text, 0, row) : NULL;
    if (found && !found->ignore) {
        lines->tally.used++;
        return true;
    }
    if (found || text.length == 0) {
        lines->tally.ignored++;
    } else if (lines->tally.rejected++ == 0) {
        lines->tally.first_rejected = line;
    }
    return false;
}

static inline void tally_add(Tally *total, Tally part) {
    total->first_rejected = total->rejected ? total->first_rejected : part.first_rejected;
    total->used += part.used;
    total->ignored += part.ignored;
    total->rejected += part.rejected;
}

#endif
