/* All that is to be done with a line is remembered with its signature, so that most lines cost only
 * the numbers that are wanted of them. */
#include "filter_chunk.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "lines.h"

enum {
    KEY_SLOT_BITS = 14,
    MOST_KEYS = 1 << (KEY_SLOT_BITS - 1),
    NO_SIEVE = UINT8_MAX,
    NO_COLUMN = UINT8_MAX
};

/* A key is known by a hash of its text, which has 64 bits for the few thousand in a chunk. */
typedef struct {
    uint64_t hash;
    int64_t first, last; /* lines, as text cells */
} Key;

typedef struct {
    const ScanFilter *filter;
    const Source *source;
    SignatureCache *signatures;
    uint64_t signature_key;
    int credit; /* as a matcher's */
    ChunkBuffer *buffers;
    Matcher outliner;
    int64_t latest; /* of the ascending field */
    size_t key_count;
    Key keys[MOST_KEYS];
    uint16_t slots[1 << KEY_SLOT_BITS]; /* keys, from 1 */
} Worker;

/* What the outline must know of a line. */
typedef struct {
    const Alternative *found;
    bool is_plain; /* but for its order */
    int64_t ascending;
    uint64_t key;
} Seen;

/* Key fields that follow one another are hashed as one range. */
typedef struct {
    size_t count;
    Text texts[MAX_OUTLINE_KEYS];
} KeyTexts;

/* What is remembered of a signature. The checks come first among the extractions: those of the
 * line's own rule, and then of the sieve's. */
typedef struct {
    const Alternative *found, *inner;
    bool is_plain;
    uint8_t sieve, key_count;
    uint8_t own_checks, checks, count; /* where each kind of extraction ends */
    PlainExtractions plain;            /* after the checks */
    uint8_t ascending_column;          /* where the sieve keeps that field, or NO_COLUMN */
    uint8_t keys[MAX_OUTLINE_KEYS][2]; /* the start and length of each range */
    Extraction ascending;
    Extraction by; /* a symbol that has digits must be `value` again */
    Extraction extractions[];
} Plan;

static inline size_t new_row(ChunkBuffer *buffer, int64_t line) {
    if (buffer->count == buffer->cleared) {
        chunk_buffer_make_room(buffer, 1);
    }
    store_cell(&buffer->columns.items[buffer->columns.count - 1], buffer->count, line);
    return buffer->count++;
}

static const Capture *capture_of(const Match *match, uint8_t field) {
    const Capture *found = NULL;
    for (size_t i = 0; field != NO_FIELD && i < match->count; i++) {
        found = match->captures[i].field == field ? &match->captures[i] : found;
    }
    return found;
}

static KeyTexts key_texts_of(const Outline *outline, const Match *match) {
    KeyTexts keys = {0};
    bool is_open = false;
    for (const Capture *capture = match->captures; capture < match->captures + match->count;
         capture++) {
        bool is_key = memchr(outline->keys, capture->field, outline->key_count);
        if (is_key && !is_open && keys.count < MAX_OUTLINE_KEYS) {
            keys.texts[keys.count++] = capture->text;
        } else if (is_key) {
            Text *last = &keys.texts[keys.count - 1];
            *last = text_between(last->data, capture->text.data + capture->text.length);
        }
        is_open = is_key || (is_open && capture->field == NO_FIELD);
    }
    return keys;
}

INLINE uint64_t hash_more(uint64_t hash, const char *text, size_t length) {
    return 3 * hash + XXH3_64bits(text, length);
}

static uint8_t sieve_for(const ScanFilter *filter, Symbol value) {
    for (size_t i = 0; i < filter->sorting_count; i++) {
        if (filter->sortings[i].value == value) {
            return filter->sortings[i].sieve;
        }
    }
    return NO_SIEVE;
}

/* A line that has been matched step by step. */
typedef struct {
    const Alternative *found, *inner;
    Match match, inner_match;
    bool is_sorted; /* it is of the alternative that sieves take */
    Symbol by;
    uint8_t sieve;
} Parsed;

static void parse(const ScanFilter *filter, Text line, Parsed *parsed) {
    const Alternative *found = parsed->found = match_line(filter->rule, line, 0, &parsed->match);
    Symbol plain = filter->outline.plain;
    parsed->is_sorted = found && !found->ignore && (!plain || found->name == plain);
    const Capture *by = parsed->is_sorted ? capture_of(&parsed->match, filter->by) : NULL;
    parsed->by = by ? symbol_intern_padded(by->text) : 0;
    parsed->sieve = sieve_for(filter, parsed->by);
    parsed->inner = NULL;
    parsed->inner_match.fragile = false;
    const Sieve *sieve = parsed->sieve == NO_SIEVE ? NULL : &filter->sieves[parsed->sieve];
    const Capture *text = sieve && sieve->rule ? capture_of(&parsed->match, sieve->matched) : NULL;
    if (text) {
        parsed->inner = match_line(sieve->rule, trimmed(text->text), 0, &parsed->inner_match);
    }
}

static void keep_parsed(Worker *worker, const Parsed *parsed, int64_t line) {
    const Sieve *sieve = &worker->filter->sieves[parsed->sieve];
    ChunkBuffer *buffer = &worker->buffers[parsed->sieve];
    size_t row = new_row(buffer, line);
    for (size_t i = 0; i < sieve->kept_count; i++) {
        const Capture *capture = capture_of(&parsed->match, sieve->kept[i]);
        if (sieve->kept[i] == worker->filter->rule->field_count) {
            store_cell(&buffer->columns.items[i], row, parsed->found->name);
        } else if (capture && is_textual(buffer->columns.items[i].type)) {
            store_text(&buffer->columns.items[i], row, capture->text);
        } else if (capture) {
            store_cell(&buffer->columns.items[i], row, capture->cell);
        }
    }
    if (parsed->inner && !parsed->inner->ignore) {
        store_captures(buffer->columns.items + sieve->kept_count, &parsed->inner_match, row);
        store_cell(&buffer->columns.items[buffer->columns.count - 2], row, parsed->inner->name);
    }
}

/* A line of this many bytes may hide others that were lost, and so belongs in the outline. */
enum { LONG_LINE = 512 };

static Seen seen_of(const Outline *outline, const Parsed *parsed) {
    Seen seen = {.found = parsed->found};
    if (parsed->is_sorted) {
        const Capture *ascending = capture_of(&parsed->match, outline->ascending);
        KeyTexts keys = key_texts_of(outline, &parsed->match);
        seen.is_plain = !capture_of(&parsed->match, outline->odd) &&
                        (ascending || outline->ascending == NO_FIELD);
        seen.ascending = ascending ? ascending->cell : 0;
        for (size_t i = 0; i < keys.count; i++) {
            seen.key = hash_more(seen.key, keys.texts[i].data, keys.texts[i].length);
        }
    }
    return seen;
}

typedef struct {
    size_t count;
    Extraction extractions[4 * MOST_EXTRACTIONS + 2];
} Extractions;

static uint8_t add_checks(Extractions *list, const Rule *rule, const Alternative *found,
                          const Match *match, const char *line) {
    for (size_t i = 0; found && i < match->count; i++) {
        if (reads_number(&found->steps[match->captures[i].step])) {
            list->extractions[list->count] = extraction_of(rule, found, match->captures[i], line);
            list->count += list->extractions[list->count].kind == EXTRACT_STEP;
        }
    }
    return (uint8_t)list->count;
}

static void add_extraction(Extractions *list, Extraction extraction, size_t column) {
    extraction.target = (uint8_t)column;
    list->extractions[list->count++] = extraction;
}

/* The ascending field is read anyway, so it needs no extraction. Gives its column. */
static uint8_t add_kept(Extractions *list, const ScanFilter *filter, const Sieve *sieve,
                        const Parsed *parsed, const char *line) {
    uint8_t ascending = NO_COLUMN;
    for (size_t i = 0; i < sieve->kept_count; i++) {
        const Capture *capture = capture_of(&parsed->match, sieve->kept[i]);
        if (sieve->kept[i] == filter->rule->field_count) {
            add_extraction(list, (Extraction){EXTRACT_CONSTANT, .value = parsed->found->name}, i);
        } else if (capture && sieve->kept[i] == filter->outline.ascending) {
            ascending = (uint8_t)i;
        } else if (capture) {
            add_extraction(list, extraction_of(filter->rule, parsed->found, *capture, line), i);
        }
    }
    return ascending;
}

static uint8_t add_matched(Extractions *list, const Sieve *sieve, const Parsed *parsed,
                           const char *line) {
    if (!parsed->inner || parsed->inner->ignore) {
        return (uint8_t)list->count;
    }
    for (size_t i = 0; i < parsed->inner_match.count; i++) {
        Capture capture = parsed->inner_match.captures[i];
        if (capture.field != NO_FIELD) {
            add_extraction(list, extraction_of(sieve->rule, parsed->inner, capture, line),
                           sieve->kept_count + capture.field);
        }
    }
    add_extraction(list, (Extraction){EXTRACT_CONSTANT, .value = parsed->inner->name},
                   columns_of(sieve) - 2);
    return (uint8_t)list->count;
}

static void plan_outline(Plan *plan, const ScanFilter *filter, const Parsed *parsed,
                         const char *line) {
    const Capture *ascending = capture_of(&parsed->match, filter->outline.ascending);
    const Capture *by = capture_of(&parsed->match, filter->by);
    KeyTexts keys = key_texts_of(&filter->outline, &parsed->match);
    if (ascending) {
        plan->ascending = extraction_of(filter->rule, parsed->found, *ascending, line);
    }
    if (by) {
        plan->by = extraction_of(filter->rule, parsed->found, *by, line);
        plan->by.value = parsed->by;
    }
    for (; plan->key_count < keys.count; plan->key_count++) {
        plan->keys[plan->key_count][0] = (uint8_t)(keys.texts[plan->key_count].data - line);
        plan->keys[plan->key_count][1] = (uint8_t)keys.texts[plan->key_count].length;
    }
}

static void remember(Worker *worker, const Lookup *lookup, const Parsed *parsed, bool is_plain,
                     const char *line) {
    const Rule *rule = worker->filter->rule;
    Sieve sieve = parsed->sieve == NO_SIEVE ? (Sieve){0} : worker->filter->sieves[parsed->sieve];
    if (!signature_decides(rule, parsed->found, &parsed->match) ||
        (sieve.rule && !signature_decides(sieve.rule, parsed->inner, &parsed->inner_match))) {
        return;
    }
    Plan plan = {parsed->found,
                 parsed->inner,
                 is_plain,
                 parsed->sieve,
                 .ascending = {.kind = EXTRACT_CONSTANT},
                 .by = {.kind = EXTRACT_CONSTANT}};
    Extractions list;
    list.count = 0;
    plan.own_checks = add_checks(&list, rule, parsed->found, &parsed->match, line);
    plan.checks = add_checks(&list, sieve.rule, parsed->inner, &parsed->inner_match, line);
    plan.ascending_column = add_kept(&list, worker->filter, &sieve, parsed, line);
    plan.count = add_matched(&list, &sieve, parsed, line);
    if (parsed->sieve != NO_SIEVE) {
        plan.plain =
            put_plain_extractions_first(list.extractions + plan.checks, list.count - plan.checks,
                                        worker->buffers[parsed->sieve].columns.items);
    }
    if (parsed->is_sorted) {
        plan_outline(&plan, worker->filter, parsed, line);
    }
    if (list.count <= UINT8_MAX) {
        char *place = signature_add(worker->signatures, lookup,
                                    sizeof plan + list.count * sizeof(Extraction));
        memcpy(place, &plan, sizeof plan);
        memcpy(place + offsetof(Plan, extractions), list.extractions,
               list.count * sizeof(Extraction));
    }
}

static __attribute__((noinline)) Seen take_step_by_step(Worker *worker, Text text, int64_t line,
                                                        const Lookup *unknown) {
    Parsed parsed;
    parse(worker->filter, text, &parsed);
    if (parsed.sieve != NO_SIEVE) {
        keep_parsed(worker, &parsed, line);
    }
    Seen seen = seen_of(&worker->filter->outline, &parsed);
    seen.is_plain &= text.length < LONG_LINE;
    if (unknown) {
        remember(worker, unknown, &parsed, seen.is_plain, text.data);
    }
    return seen;
}

static __attribute__((noinline)) bool passes_checks(const Plan *plan, const char *line) {
    int64_t cell;
    for (size_t i = 0; i < plan->checks; i++) {
        const Alternative *owner = i < plan->own_checks ? plan->found : plan->inner;
        if (!extraction_cell(plan->extractions[i], line, line, owner->steps, &cell)) {
            return false;
        }
    }
    return plan->by.kind != EXTRACT_SYMBOL ||
           symbol_intern_padded((Text){line + plan->by.start, plan->by.length}) == plan->by.value;
}

static inline const Step *steps_of(const Worker *worker, const Plan *plan, Extraction extraction) {
    bool is_kept = extraction.target < worker->filter->sieves[plan->sieve].kept_count;
    const Alternative *owner = is_kept ? plan->found : plan->inner;
    return owner ? owner->steps : NULL;
}

INLINE Seen take_by_plan(Worker *worker, const Plan *plan, const char *text, int64_t line) {
    const char *base = worker->source->data;
    Seen seen = {plan->found, plan->is_plain, 0, 0};
    if (plan->found) {
        extraction_cell(plan->ascending, text, base, plan->found->steps, &seen.ascending);
    }
    for (size_t i = 0; i < plan->key_count; i++) {
        seen.key = hash_more(seen.key, text + plan->keys[i][0], plan->keys[i][1]);
    }
    if (plan->sieve == NO_SIEVE) {
        return seen;
    }
    ChunkBuffer *buffer = &worker->buffers[plan->sieve];
    size_t row = new_row(buffer, line);
    const Target *columns = buffer->columns.items;
    if (plan->ascending_column != NO_COLUMN) {
        store_cell(&columns[plan->ascending_column], row, seen.ascending);
    }
    const Extraction *end = plan->extractions + plan->count;
    const Extraction *extraction =
        store_plain_extractions(plan->extractions + plan->checks, plan->plain, text, columns, row);
    for (; extraction < end; extraction++) {
        int64_t cell = 0;
        extraction_cell(
            *extraction, text, base,
            extraction->kind == EXTRACT_STEP ? steps_of(worker, plan, *extraction) : NULL, &cell);
        store_cell(&columns[extraction->target], row, cell);
    }
    return seen;
}

INLINE Seen take(Worker *worker, const Line *line) {
    const Plan *plan =
        line->has_signature ? signature_find(worker->signatures, &line->lookup) : NULL;
    bool is_sure = plan && plan->checks == 0 && plan->by.kind != EXTRACT_SYMBOL;
    if (is_sure || (plan && passes_checks(plan, line->text.data))) {
        worker->credit += 2;
        return take_by_plan(worker, plan, line->text.data, line_cell(line));
    }
    if (!is_readable(line->text)) {
        return (Seen){0};
    }
    worker->credit -= line->has_signature;
    return take_step_by_step(worker, line->text, line_cell(line),
                             line->has_signature && !plan ? &line->lookup : NULL);
}

/* False if there are too many keys. */
INLINE bool note_key(Worker *worker, uint64_t hash, int64_t line) {
    size_t slot = hash >> (64 - KEY_SLOT_BITS);
    for (; worker->slots[slot]; slot = (slot + 1) % (1 << KEY_SLOT_BITS)) {
        Key *key = &worker->keys[worker->slots[slot] - 1];
        if (key->hash == hash) {
            key->last = line;
            return true;
        }
    }
    if (worker->key_count == MOST_KEYS) {
        return false;
    }
    worker->keys[worker->key_count] = (Key){hash, line, line};
    worker->slots[slot] = (uint16_t)++worker->key_count;
    return true;
}

/* Whether the chunk is plain. */
VECTORISED static bool filter_lines(Worker *worker, Lines *lines) {
    bool is_plain = true;
    Line batch[LINES_AHEAD];
    for (size_t count; (count = take_lines(lines, worker->credit > 0 ? worker->signatures : NULL,
                                           worker->signature_key, batch)) > 0;) {
        for (const Line *line = batch; line < batch + count; line++) {
            Seen seen = take(worker, line);
            if (count_line(lines, line, seen.found) && is_plain) {
                is_plain = seen.is_plain && seen.ascending >= worker->latest &&
                           note_key(worker, seen.key, line_cell(line));
                worker->latest = seen.ascending;
            }
        }
    }
    return is_plain && lines->tally.rejected == 0;
}

static void add_to_outline(Worker *worker, Range range) {
    ChunkBuffer *buffer = &worker->buffers[worker->filter->sieve_count];
    size_t fields = worker->filter->rule->field_count;
    Lines lines = {worker->source->data, .rest = range,
                   .ignores_tabbed = worker->filter->rule->ignores_tabbed};
    while (lines.rest.start < lines.rest.end) {
        if (buffer->count + LINES_AHEAD > buffer->cleared) {
            chunk_buffer_make_room(buffer, LINES_AHEAD);
            memcpy(worker->outliner.targets, buffer->columns.items, fields * sizeof(Target));
            worker->outliner.names = buffer->columns.items[fields].cells;
        }
        const Target *raw = &buffer->columns.items[fields + 1];
        size_t end =
            match_lines(&worker->outliner, &lines, raw->cells, buffer->count, buffer->cleared);
        memset(raw->nulls + buffer->count, 0, end - buffer->count);
        buffer->count = end;
    }
}

static int compare_cells(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* The first lines of the keys are in order already, and the last are merged in. */
static void outline_keys(Worker *worker) {
    int64_t *lasts = memory_alloc(worker->key_count, sizeof *lasts);
    const Key *key = worker->keys;
    const Key *end = key + worker->key_count;
    size_t count = 0;
    for (const Key *other = key; other < end; other++) {
        lasts[count] = other->last;
        count += other->last != other->first;
    }
    qsort(lasts, count, sizeof *lasts, compare_cells);
    for (size_t last = 0; key < end || last < count;) {
        bool takes_first = key < end && (last == count || key->first < lasts[last]);
        add_to_outline(worker, span_range(takes_first ? key++->first : lasts[last++]));
    }
    memory_free(lasts);
}

static void begin(Worker *worker, uint32_t serial, size_t bytes) {
    enum { USUAL_LINE = 64 };
    const ScanFilter *filter = worker->filter;
    matcher_begin(&worker->outliner, filter->rule, bytes / USUAL_LINE, INPUT_LINES);
    worker->signatures = worker->outliner.signatures;
    worker->credit = worker->outliner.credit;
    worker->signature_key = serial; /* a matcher's keys are all higher */
    for (size_t i = 0; i <= filter->sieve_count; i++) {
        Sieve sieve = sieve_at(filter, i);
        ChunkBuffer *buffer = &worker->buffers[i];
        for (size_t column = 0; column < columns_of(&sieve); column++) {
            Field field = column_at(filter->rule, &sieve, column);
            LIST_ADD(
                &buffer->columns,
                (Target){.base = worker->source->data, field.type, field.width == WIDTH_NARROW});
        }
    }
    worker->latest = INT64_MIN;
    worker->key_count = 0;
    memset(worker->slots, 0, sizeof worker->slots);
}

Tally filter_chunk(const ScanFilter *filter, uint32_t serial, const Source *source, Range chunk,
                   ChunkBuffer *buffers) {
    Worker *worker = memory_alloc(1, sizeof *worker);
    worker->filter = filter;
    worker->source = source;
    worker->buffers = buffers;
    begin(worker, serial, chunk.end - chunk.start);
    Lines lines = {source->data, .rest = chunk, .ignores_tabbed = filter->rule->ignores_tabbed};
    bool is_plain = filter_lines(worker, &lines);
    if (filter->outline.key_count > 0 && is_plain) {
        outline_keys(worker);
    } else if (filter->outline.key_count > 0) {
        add_to_outline(worker, chunk);
    }
    memory_free(worker);
    return lines.tally;
}
