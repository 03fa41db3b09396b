/* Matching a line into a row: by its signature, if that is known, and otherwise step by step. */
#include "lines.h"

typedef struct {
    const Alternative *alternative;
    uint32_t count;
    PlainExtractions plain;
    Extraction extractions[];
} Memory;

static void forget_row(const Matcher *matcher, size_t row) {
    for (size_t field = 0; field < matcher->rule->field_count; field++) {
        clear_cells(&matcher->targets[field], row, 1);
    }
}

/* False, with nothing stored, if a number is too large this time. */
INLINE bool replay(const Matcher *matcher, const Memory *memory, const char *line, size_t row) {
    const Extraction *end = memory->extractions + memory->count;
    const Extraction *extraction =
        store_plain_extractions(memory->extractions, memory->plain, line, matcher->targets, row);
    for (; extraction < end; extraction++) {
        const Target *target = &matcher->targets[extraction->target];
        int64_t cell;
        if (!extraction_cell(*extraction, line, target->base, memory->alternative->steps, &cell)) {
            forget_row(matcher, row);
            return false;
        }
        if (extraction->target != NO_FIELD) {
            store_cell(target, row, cell);
        }
    }
    return true;
}

static void remember(const Matcher *matcher, const Lookup *lookup, const Alternative *found,
                     const Match *match, const char *line) {
    Extraction extractions[MOST_EXTRACTIONS];
    size_t count = 0;
    for (size_t i = 0; found && i < match->count; i++) {
        Extraction extraction = extraction_of(matcher->rule, found, match->captures[i], line);
        bool is_stored = extraction.target != NO_FIELD;
        bool has_no_source = is_stored && matcher->targets[extraction.target].narrow;
        extractions[count] = extraction.kind == EXTRACT_SPAN && has_no_source
                                 ? as_symbol(extraction, line)
                                 : extraction;
        count += is_stored || extraction.kind == EXTRACT_STEP;
    }
    Memory *memory =
        signature_add(matcher->signatures, lookup, sizeof *memory + count * sizeof(Extraction));
    memory->alternative = found;
    memory->count = (uint32_t)count;
    memory->plain = put_plain_extractions_first(extractions, count, matcher->targets);
    memcpy(memory->extractions, extractions, count * sizeof(Extraction));
}

void store_captures(const Target *targets, const Match *match, size_t row) {
    for (const Capture *capture = match->captures; capture < match->captures + match->count;
         capture++) {
        const Target *target = &targets[capture->field];
        if (capture->field != NO_FIELD && is_textual(target->type)) {
            store_text(target, row, capture->text);
        } else if (capture->field != NO_FIELD) {
            store_cell(target, row, capture->cell);
        }
    }
}

static __attribute__((noinline)) const Alternative *
match_and_store(const Matcher *matcher, Text line, Symbol by, size_t row, const Lookup *unknown) {
    Match match;
    const Alternative *found = match_line(matcher->rule, line, by, &match);
    if (found) {
        store_captures(matcher->targets, &match, row);
    }
    if (unknown && signature_decides(matcher->rule, found, &match)) {
        remember(matcher, unknown, found, &match, line.data);
    }
    return found;
}

/* False if the line must be matched step by step. `unknown` is then the signature to remember, if
 * any.
 */
INLINE bool match_by_signature(Matcher *matcher, const char *line, size_t row,
                               const Lookup **unknown, const Alternative **found) {
    const Memory *memory = signature_find(matcher->signatures, *unknown);
    if (memory && replay(matcher, memory, line, row)) {
        matcher->credit += 2;
        *found = memory->alternative;
        return true;
    }
    matcher->credit -= 1;
    *unknown = memory ? NULL : *unknown;
    return false;
}

VECTORISED_PUBLIC void match_into(Matcher *matcher, Text line, Symbol by, size_t row) {
    Lookup lookup;
    const Lookup *signature =
        matcher->credit > 0 && line.length <= LONGEST_SIGNATURE ? &lookup : NULL;
    const Alternative *found = NULL;
    if (signature) {
        take_signature(line, matcher->key | (uint32_t)by, &lookup);
    }
    if (!signature || !match_by_signature(matcher, line.data, row, &signature, &found)) {
        found = match_and_store(matcher, line, by, row, signature);
    }
    if (found && !found->ignore) {
        matcher->names[row] = found->name;
    }
}

VECTORISED_PUBLIC size_t match_lines(Matcher *matcher, Lines *lines, int64_t *raw, size_t row,
                                     size_t end) {
    Line batch[LINES_AHEAD];
    size_t count =
        take_lines(lines, matcher->credit > 0 ? matcher->signatures : NULL, matcher->key, batch);
    for (const Line *line = batch; line < batch + count && row < end; line++) {
        const Lookup *signature = line->has_signature ? &line->lookup : NULL;
        const Alternative *found = NULL;
        bool is_known =
            signature && match_by_signature(matcher, line->text.data, row, &signature, &found);
        if (!is_known && is_readable(line->text)) {
            found = match_and_store(matcher, line->text, 0, row, signature);
        }
        if (count_line(lines, line, found)) {
            matcher->names[row] = found->name;
            raw[row++] = line_cell(line);
        }
    }
    return row;
}

void matcher_begin(Matcher *matcher, const Rule *rule, size_t lines, Input input) {
    matcher->rule = rule;
    matcher->credit = lines >= SIGNATURE_CREDIT && rule->digit_blind > 0 ? SIGNATURE_CREDIT : 0;
    matcher->signatures = matcher->credit > 0 ? own_signature_cache() : NULL;
    matcher->key = (uint64_t)rule->serial << 34 | (uint64_t)input << 32;
    matcher->targets[NO_FIELD] = (Target){0};
}
