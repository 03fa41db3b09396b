/* What the scans of a source share: taking lines off a chunk, and accounting for them. */
#ifndef LUTRA_LINES_H
#define LUTRA_LINES_H

#include "shape.h"

typedef struct {
    const char *data; /* of the source */
    Range rest;
    Tally tally;
} Lines;

typedef struct {
    Range range; /* without its line ending */
    Text text;   /* also without the blanks around it; with no data, if no cell could hold it */
    bool has_shape;
    Lookup lookup;
} Line;

enum { LINES_AHEAD = 16 };

INLINE void take_line(Lines *lines, Line *line) {
    enum { PREFETCHED = 2048 };
    const char *data = lines->data;
    Range rest = lines->rest;
    __builtin_prefetch(data + rest.start + PREFETCHED);
    __builtin_prefetch(data + rest.start + PREFETCHED + 64);
    const char *newline = memchr(data + rest.start, '\n', rest.end - rest.start);
    Range range = {rest.start, newline ? (size_t)(newline - data) : rest.end};
    lines->rest.start = range.end + 1;
    while (range.end > range.start && data[range.end - 1] == '\r') {
        range.end--;
    }
    line->range = range;
    line->text = trimmed(text_between(data + range.start, data + range.end));
    if (__builtin_expect(range.end - range.start > MAX_TEXT_LENGTH && line->text.length > 0, 0)) {
        line->text = (Text){0};
    }
}

/* Takes several lines at once, so that their shapes are all on their way from memory together.
 * `cache` may be NULL. */
INLINE size_t take_lines(Lines *lines, const ShapeCache *cache, uint64_t key, Line *batch) {
    size_t count = 0;
    for (; count < LINES_AHEAD && lines->rest.start < lines->rest.end; count++) {
        Line *line = &batch[count];
        take_line(lines, line);
        line->has_shape = cache && line->text.length - 1 < LONGEST_SHAPE;
        if (line->has_shape) {
            take_shape(line->text, key, &line->lookup);
            __builtin_prefetch(slot_of(cache, &line->lookup));
        }
    }
    for (const Line *line = batch; cache && line < batch + count; line++) {
        if (line->has_shape) {
            prefetch_shape(cache, &line->lookup);
        }
    }
    return count;
}

/* NUL bytes are a hole in the file, which has taken the ends of other lines with it. No shape that
 * is remembered has one. */
static inline bool is_readable(Text line) {
    return line.length > 0 && !memchr(line.data, 0, line.length);
}

INLINE int64_t line_cell(const Line *line) {
    return span_cell(line->range.start, line->range.end - line->range.start);
}

/* False unless the line is used. */
INLINE bool count_line(Lines *lines, const Line *line, const Alternative *found) {
    if (found && !found->ignore) {
        lines->tally.used++;
        return true;
    }
    if (found || (line->text.data && line->text.length == 0)) {
        lines->tally.ignored++;
    } else if (lines->tally.rejected++ == 0) {
        lines->tally.first_rejected = line->range;
    }
    return false;
}

/* Matches and counts the next lines, at most LINES_AHEAD. Those that are used go into the rows from
 * `row` on, and into `raw`. It stops at the row `end`, and gives the first row that is left. */
size_t match_lines(Matcher *matcher, Lines *lines, int64_t *raw, size_t row, size_t end);

static inline void tally_add(Tally *total, Tally part) {
    total->first_rejected = total->rejected ? total->first_rejected : part.first_rejected;
    total->used += part.used;
    total->ignored += part.ignored;
    total->rejected += part.rejected;
}

#endif
