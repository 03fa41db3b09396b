/* What the scans of a source share: taking lines off a chunk, and accounting for them. */
#ifndef LUTRA_LINES_H
#define LUTRA_LINES_H

#include "signature.h"

typedef struct {
    const char *data; /* of the source */
    Range rest;
    bool ignores_tabbed;
    Tally tally;
} Lines;

typedef struct {
    Range range; /* without its line ending */
    Text text;   /* also without the blanks around it; with no data, if no cell could hold it */
    bool has_signature;
    Lookup lookup;
} Line;

enum { LINES_AHEAD = 16 };

/* `stop` is the line's newline, or the end of the text. */
INLINE void end_line(Lines *lines, const char *first, const char *stop, Line *line) {
    const char *start = lines->data + lines->rest.start;
    lines->rest.start = (size_t)(stop - lines->data) + 1;
    const char *last = stop;
    if (last > first && (unsigned char)last[-1] <= ' ') {
        while (stop > first && stop[-1] == '\r') {
            stop--;
        }
        for (last = stop; last > first && is_blank(last[-1]);) {
            last--;
        }
    }
    line->range = (Range){(size_t)(start - lines->data), (size_t)(stop - lines->data)};
    line->text = text_between(first, last);
}

INLINE void take_any_line(Lines *lines, const char *first, Line *line) {
    const char *limit = lines->data + lines->rest.end;
    const char *newline = memchr(first, '\n', (size_t)(limit - first));
    end_line(lines, first, newline ? newline : limit, line);
    if (line->range.end - line->range.start > MAX_TEXT_LENGTH && line->text.length > 0) {
        line->text = (Text){0};
    }
}

/* Finds the end of a line of a usual length while it takes its signature. Of any other, it takes
 * nothing. */
INLINE bool take_line_with_signature(Lines *lines, const char *first, uint64_t key, Line *line) {
    Words sum = {0};
    Bytes *signature = line->lookup.text;
    const char *at = first;
    unsigned newlines;
    if ((size_t)(first - lines->data) + LONGEST_SIGNATURE > lines->rest.end ||
        first - lines->data - (ptrdiff_t)lines->rest.start > LONGEST_SIGNATURE) {
        return false;
    }
    for (;; at += sizeof(Bytes)) {
        zero_digits(at, signature);
        newlines = bytes_equal(at, '\n') | bytes_equal(at + 16, '\n') << 16;
        if (newlines) {
            break;
        }
        if (at == first + LONGEST_SIGNATURE - sizeof(Bytes)) {
            return false;
        }
        add_to_hash(&sum, signature++);
    }
    end_line(lines, first, at + __builtin_ctz(newlines), line);
    if (__builtin_expect(first + line->text.length > at, 1)) {
        finish_signature(&line->lookup, signature, &sum, line->text.length, key);
    } else {
        take_signature(line->text, key, &line->lookup);
    }
    return true;
}

/* NUL bytes are a hole in the file, which has taken the ends of other lines with it. No signature
 * that is remembered has one. */
static inline bool is_readable(Text line) {
    return line.length > 0 && !memchr(line.data, 0, line.length);
}

/* It counts as blank, unless it is damaged. */
INLINE void take_tabbed_line(Lines *lines, const char *first, Line *line) {
    take_any_line(lines, first, line);
    line->text.length = is_readable(line->text) ? 0 : line->text.length;
    line->has_signature = false;
}

INLINE void take_line(Lines *lines, bool wants_signature, uint64_t key, Line *line) {
    enum { PREFETCHED = 2048 };
    const char *first = lines->data + lines->rest.start;
    __builtin_prefetch(first + PREFETCHED);
    __builtin_prefetch(first + PREFETCHED + 64);
    if (__builtin_expect(*first == '\t', 0) && lines->ignores_tabbed) {
        take_tabbed_line(lines, first, line);
        return;
    }
    first =
        (unsigned char)*first <= ' ' ? skip_blanks(first, lines->data + lines->rest.end) : first;
    if (wants_signature && take_line_with_signature(lines, first, key, line)) {
        line->has_signature = line->text.length > 0;
        return;
    }
    take_any_line(lines, first, line);
    line->has_signature = wants_signature && line->text.length - 1 < LONGEST_SIGNATURE;
    if (line->has_signature) {
        take_signature(line->text, key, &line->lookup);
    }
}

/* Takes several lines at once, so that their signatures are all on their way from memory together.
 * `cache` may be NULL. */
INLINE size_t take_lines(Lines *lines, const SignatureCache *cache, uint64_t key, Line *batch) {
    enum { STAYS_NEAR = 1 << 16 }; /* bytes of signatures */
    Lines own = {lines->data, .rest = lines->rest, .ignores_tabbed = lines->ignores_tabbed};
    bool is_far = cache && cache->used > STAYS_NEAR;
    Line *end = batch;
    for (; end < batch + LINES_AHEAD && own.rest.start < own.rest.end; end++) {
        take_line(&own, cache, key, end);
        if (is_far && end->has_signature) {
            __builtin_prefetch(slot_of(cache, &end->lookup));
        }
    }
    for (const Line *line = batch; is_far && line < end; line++) {
        if (line->has_signature) {
            prefetch_signature(cache, &line->lookup);
        }
    }
    lines->rest = own.rest;
    return (size_t)(end - batch);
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
