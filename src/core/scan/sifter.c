/* All that is to be done with a line is remembered with its shape, so that most lines cost only the
 * numbers that are wanted of them. */
#include "sifter.h"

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
    const Sifting *sifting;
    const Source *source;
    ShapeCache *shapes;
    uint64_t shape_key;
    int credit; /* as a matcher's */
    Tray *trays;
    Matcher outliner;
    int64_t latest; /* of the ascending field */
    size_t key_count;
    Key keys[MOST_KEYS];
    uint16_t slots[1 << KEY_SLOT_BITS]; /* keys, from 1 */
} Sifter;

/* What the outline must know of a line. */
typedef struct {
    const Alternative *found;
    bool is_plain; /* but for its order */
    int64_t ascending;
    uint64_t key;
} Seen;

/* Key fields that follow one another are hashed as one stretch. */
typedef struct {
    size_t count;
    Text texts[MAX_OUTLINE_KEYS];
} Stretches;

/* What is remembered of a shape. The checks come first among the pieces: those of the line's own
 * rule, and then of the sieve's. */
typedef struct {
    const Alternative *found, *inner;
    bool is_plain;
    uint8_t sieve, key_count;
    uint8_t own_checks, checks, count; /* where each kind of piece ends */
    PlainPieces plain;                 /* after the checks */
    uint8_t ascending_column;          /* where the sieve keeps that field, or NO_COLUMN */
    uint8_t keys[MAX_OUTLINE_KEYS][2]; /* the start and length of each stretch */
    Piece ascending;
    Piece by; /* a symbol that has digits must be `value` again */
    Piece pieces[];
} Plan;

static inline size_t new_row(Tray *tray, int64_t line) {
    if (tray->count == tray->cleared) {
        tray_make_room(tray, 1);
    }
    store_cell(&tray->columns.items[tray->columns.count - 1], tray->count, line);
    return tray->count++;
}

static const Capture *capture_of(const Match *match, uint8_t field) {
    const Capture *found = NULL;
    for (size_t i = 0; field != NO_FIELD && i < match->count; i++) {
        found = match->captures[i].field == field ? &match->captures[i] : found;
    }
    return found;
}

static Stretches stretches_of(const Outline *outline, const Match *match) {
    Stretches keys = {0};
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

static uint8_t sieve_for(const Sifting *sifting, Symbol value) {
    for (size_t i = 0; i < sifting->sorting_count; i++) {
        if (sifting->sortings[i].value == value) {
            return sifting->sortings[i].sieve;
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

static void parse(const Sifting *sifting, Text line, Parsed *parsed) {
    const Alternative *found = parsed->found = match_line(sifting->rule, line, 0, &parsed->match);
    Symbol plain = sifting->outline.plain;
    parsed->is_sorted = found && !found->ignore && (!plain || found->name == plain);
    const Capture *by = parsed->is_sorted ? capture_of(&parsed->match, sifting->by) : NULL;
    parsed->by = by ? symbol_intern_padded(by->text) : 0;
    parsed->sieve = sieve_for(sifting, parsed->by);
    parsed->inner = NULL;
    parsed->inner_match.fragile = false;
    const Sieve *sieve = parsed->sieve == NO_SIEVE ? NULL : &sifting->sieves[parsed->sieve];
    const Capture *text = sieve && sieve->rule ? capture_of(&parsed->match, sieve->matched) : NULL;
    if (text) {
        parsed->inner = match_line(sieve->rule, trimmed(text->text), 0, &parsed->inner_match);
    }
}

static void keep_parsed(Sifter *sifter, const Parsed *parsed, int64_t line) {
    const Sieve *sieve = &sifter->sifting->sieves[parsed->sieve];
    Tray *tray = &sifter->trays[parsed->sieve];
    size_t row = new_row(tray, line);
    for (size_t i = 0; i < sieve->kept_count; i++) {
        const Capture *capture = capture_of(&parsed->match, sieve->kept[i]);
        if (sieve->kept[i] == sifter->sifting->rule->field_count) {
            store_cell(&tray->columns.items[i], row, parsed->found->name);
        } else if (capture && is_textual(tray->columns.items[i].type)) {
            store_text(&tray->columns.items[i], row, capture->text);
        } else if (capture) {
            store_cell(&tray->columns.items[i], row, capture->cell);
        }
    }
    if (parsed->inner && !parsed->inner->ignore) {
        store_captures(tray->columns.items + sieve->kept_count, &parsed->inner_match, row);
        store_cell(&tray->columns.items[tray->columns.count - 2], row, parsed->inner->name);
    }
}

/* A line of this many bytes may hide others that were lost, and so belongs in the outline. */
enum { LONG_LINE = 512 };

static Seen seen_of(const Outline *outline, const Parsed *parsed) {
    Seen seen = {.found = parsed->found};
    if (parsed->is_sorted) {
        const Capture *ascending = capture_of(&parsed->match, outline->ascending);
        Stretches keys = stretches_of(outline, &parsed->match);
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
    Piece pieces[4 * MOST_PIECES + 2];
} Pieces;

static uint8_t add_checks(Pieces *list, const Rule *rule, const Alternative *found,
                          const Match *match, const char *line) {
    for (size_t i = 0; found && i < match->count; i++) {
        if (reads_number(&found->steps[match->captures[i].step])) {
            list->pieces[list->count] = piece_of(rule, found, match->captures[i], line);
            list->count += list->pieces[list->count].kind == PIECE_STEP;
        }
    }
    return (uint8_t)list->count;
}

static void add_piece(Pieces *list, Piece piece, size_t column) {
    piece.target = (uint8_t)column;
    list->pieces[list->count++] = piece;
}

/* The ascending field is read anyway, so it needs no piece. Gives its column. */
static uint8_t add_kept(Pieces *list, const Sifting *sifting, const Sieve *sieve,
                        const Parsed *parsed, const char *line) {
    uint8_t ascending = NO_COLUMN;
    for (size_t i = 0; i < sieve->kept_count; i++) {
        const Capture *capture = capture_of(&parsed->match, sieve->kept[i]);
        if (sieve->kept[i] == sifting->rule->field_count) {
            add_piece(list, (Piece){PIECE_CONSTANT, .value = parsed->found->name}, i);
        } else if (capture && sieve->kept[i] == sifting->outline.ascending) {
            ascending = (uint8_t)i;
        } else if (capture) {
            add_piece(list, piece_of(sifting->rule, parsed->found, *capture, line), i);
        }
    }
    return ascending;
}

static uint8_t add_matched(Pieces *list, const Sieve *sieve, const Parsed *parsed,
                           const char *line) {
    if (!parsed->inner || parsed->inner->ignore) {
        return (uint8_t)list->count;
    }
    for (size_t i = 0; i < parsed->inner_match.count; i++) {
        Capture capture = parsed->inner_match.captures[i];
        if (capture.field != NO_FIELD) {
            add_piece(list, piece_of(sieve->rule, parsed->inner, capture, line),
                      sieve->kept_count + capture.field);
        }
    }
    add_piece(list, (Piece){PIECE_CONSTANT, .value = parsed->inner->name}, columns_of(sieve) - 2);
    return (uint8_t)list->count;
}

static void plan_outline(Plan *plan, const Sifting *sifting, const Parsed *parsed,
                         const char *line) {
    const Capture *ascending = capture_of(&parsed->match, sifting->outline.ascending);
    const Capture *by = capture_of(&parsed->match, sifting->by);
    Stretches keys = stretches_of(&sifting->outline, &parsed->match);
    if (ascending) {
        plan->ascending = piece_of(sifting->rule, parsed->found, *ascending, line);
    }
    if (by) {
        plan->by = piece_of(sifting->rule, parsed->found, *by, line);
        plan->by.value = parsed->by;
    }
    for (; plan->key_count < keys.count; plan->key_count++) {
        plan->keys[plan->key_count][0] = (uint8_t)(keys.texts[plan->key_count].data - line);
        plan->keys[plan->key_count][1] = (uint8_t)keys.texts[plan->key_count].length;
    }
}

static void remember(Sifter *sifter, const Lookup *lookup, const Parsed *parsed, bool is_plain,
                     const char *line) {
    const Rule *rule = sifter->sifting->rule;
    Sieve sieve = parsed->sieve == NO_SIEVE ? (Sieve){0} : sifter->sifting->sieves[parsed->sieve];
    if (!shape_decides(rule, parsed->found, &parsed->match) ||
        (sieve.rule && !shape_decides(sieve.rule, parsed->inner, &parsed->inner_match))) {
        return;
    }
    Plan plan = {parsed->found,
                 parsed->inner,
                 is_plain,
                 parsed->sieve,
                 .ascending = {.kind = PIECE_CONSTANT},
                 .by = {.kind = PIECE_CONSTANT}};
    Pieces list;
    list.count = 0;
    plan.own_checks = add_checks(&list, rule, parsed->found, &parsed->match, line);
    plan.checks = add_checks(&list, sieve.rule, parsed->inner, &parsed->inner_match, line);
    plan.ascending_column = add_kept(&list, sifter->sifting, &sieve, parsed, line);
    plan.count = add_matched(&list, &sieve, parsed, line);
    if (parsed->sieve != NO_SIEVE) {
        plan.plain = put_plain_pieces_first(list.pieces + plan.checks, list.count - plan.checks,
                                            sifter->trays[parsed->sieve].columns.items);
    }
    if (parsed->is_sorted) {
        plan_outline(&plan, sifter->sifting, parsed, line);
    }
    if (list.count <= UINT8_MAX) {
        char *place = shape_add(sifter->shapes, lookup, sizeof plan + list.count * sizeof(Piece));
        memcpy(place, &plan, sizeof plan);
        memcpy(place + offsetof(Plan, pieces), list.pieces, list.count * sizeof(Piece));
    }
}

static __attribute__((noinline)) Seen take_step_by_step(Sifter *sifter, Text text, int64_t line,
                                                        const Lookup *unknown) {
    Parsed parsed;
    parse(sifter->sifting, text, &parsed);
    if (parsed.sieve != NO_SIEVE) {
        keep_parsed(sifter, &parsed, line);
    }
    Seen seen = seen_of(&sifter->sifting->outline, &parsed);
    seen.is_plain &= text.length < LONG_LINE;
    if (unknown) {
        remember(sifter, unknown, &parsed, seen.is_plain, text.data);
    }
    return seen;
}

static __attribute__((noinline)) bool passes_checks(const Plan *plan, const char *line) {
    int64_t cell;
    for (size_t i = 0; i < plan->checks; i++) {
        const Alternative *owner = i < plan->own_checks ? plan->found : plan->inner;
        if (!piece_cell(plan->pieces[i], line, line, owner->steps, &cell)) {
            return false;
        }
    }
    return plan->by.kind != PIECE_SYMBOL ||
           symbol_intern_padded((Text){line + plan->by.start, plan->by.length}) == plan->by.value;
}

static inline const Step *steps_of(const Sifter *sifter, const Plan *plan, Piece piece) {
    bool is_kept = piece.target < sifter->sifting->sieves[plan->sieve].kept_count;
    const Alternative *owner = is_kept ? plan->found : plan->inner;
    return owner ? owner->steps : NULL;
}

INLINE Seen take_by_plan(Sifter *sifter, const Plan *plan, const char *text, int64_t line) {
    const char *base = sifter->source->data;
    Seen seen = {plan->found, plan->is_plain, 0, 0};
    if (plan->found) {
        piece_cell(plan->ascending, text, base, plan->found->steps, &seen.ascending);
    }
    for (size_t i = 0; i < plan->key_count; i++) {
        seen.key = hash_more(seen.key, text + plan->keys[i][0], plan->keys[i][1]);
    }
    if (plan->sieve == NO_SIEVE) {
        return seen;
    }
    Tray *tray = &sifter->trays[plan->sieve];
    size_t row = new_row(tray, line);
    const Target *columns = tray->columns.items;
    if (plan->ascending_column != NO_COLUMN) {
        store_cell(&columns[plan->ascending_column], row, seen.ascending);
    }
    const Piece *end = plan->pieces + plan->count;
    const Piece *piece =
        store_plain_pieces(plan->pieces + plan->checks, plan->plain, text, columns, row);
    for (; piece < end; piece++) {
        int64_t cell = 0;
        piece_cell(*piece, text, base,
                   piece->kind == PIECE_STEP ? steps_of(sifter, plan, *piece) : NULL, &cell);
        store_cell(&columns[piece->target], row, cell);
    }
    return seen;
}

INLINE Seen take(Sifter *sifter, const Line *line) {
    const Plan *plan = line->has_shape ? shape_find(sifter->shapes, &line->lookup) : NULL;
    bool is_sure = plan && plan->checks == 0 && plan->by.kind != PIECE_SYMBOL;
    if (is_sure || (plan && passes_checks(plan, line->text.data))) {
        sifter->credit += 2;
        return take_by_plan(sifter, plan, line->text.data, line_cell(line));
    }
    if (!is_readable(line->text)) {
        return (Seen){0};
    }
    sifter->credit -= line->has_shape;
    return take_step_by_step(sifter, line->text, line_cell(line),
                             line->has_shape && !plan ? &line->lookup : NULL);
}

/* False if there are too many keys. */
INLINE bool note_key(Sifter *sifter, uint64_t hash, int64_t line) {
    size_t slot = hash >> (64 - KEY_SLOT_BITS);
    for (; sifter->slots[slot]; slot = (slot + 1) % (1 << KEY_SLOT_BITS)) {
        Key *key = &sifter->keys[sifter->slots[slot] - 1];
        if (key->hash == hash) {
            key->last = line;
            return true;
        }
    }
    if (sifter->key_count == MOST_KEYS) {
        return false;
    }
    sifter->keys[sifter->key_count] = (Key){hash, line, line};
    sifter->slots[slot] = (uint16_t)++sifter->key_count;
    return true;
}

/* Whether the chunk is plain. */
VECTORISED static bool sift_lines(Sifter *sifter, Lines *lines) {
    bool is_plain = true;
    Line batch[LINES_AHEAD];
    for (size_t count; (count = take_lines(lines, sifter->credit > 0 ? sifter->shapes : NULL,
                                           sifter->shape_key, batch)) > 0;) {
        for (const Line *line = batch; line < batch + count; line++) {
            Seen seen = take(sifter, line);
            if (count_line(lines, line, seen.found) && is_plain) {
                is_plain = seen.is_plain && seen.ascending >= sifter->latest &&
                           note_key(sifter, seen.key, line_cell(line));
                sifter->latest = seen.ascending;
            }
        }
    }
    return is_plain && lines->tally.rejected == 0;
}

static void add_to_outline(Sifter *sifter, Range range) {
    Tray *tray = &sifter->trays[sifter->sifting->sieve_count];
    size_t fields = sifter->sifting->rule->field_count;
    for (Lines lines = {sifter->source->data, .rest = range}; lines.rest.start < lines.rest.end;) {
        if (tray->count + LINES_AHEAD > tray->cleared) {
            tray_make_room(tray, LINES_AHEAD);
            memcpy(sifter->outliner.targets, tray->columns.items, fields * sizeof(Target));
            sifter->outliner.names = tray->columns.items[fields].cells;
        }
        const Target *raw = &tray->columns.items[fields + 1];
        size_t end = match_lines(&sifter->outliner, &lines, raw->cells, tray->count, tray->cleared);
        memset(raw->nulls + tray->count, 0, end - tray->count);
        tray->count = end;
    }
}

static int compare_cells(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* The first lines of the keys are in order already, and the last are merged in. */
static void outline_keys(Sifter *sifter) {
    int64_t *lasts = memory_alloc(sifter->key_count, sizeof *lasts);
    const Key *key = sifter->keys;
    const Key *end = key + sifter->key_count;
    size_t count = 0;
    for (const Key *other = key; other < end; other++) {
        lasts[count] = other->last;
        count += other->last != other->first;
    }
    qsort(lasts, count, sizeof *lasts, compare_cells);
    for (size_t last = 0; key < end || last < count;) {
        bool takes_first = key < end && (last == count || key->first < lasts[last]);
        add_to_outline(sifter, span_range(takes_first ? key++->first : lasts[last++]));
    }
    memory_free(lasts);
}

static void begin(Sifter *sifter, uint32_t serial, size_t bytes) {
    enum { USUAL_LINE = 64 };
    const Sifting *sifting = sifter->sifting;
    matcher_begin(&sifter->outliner, sifting->rule, bytes / USUAL_LINE, INPUT_LINES);
    sifter->shapes = sifter->outliner.shapes;
    sifter->credit = sifter->outliner.credit;
    sifter->shape_key = serial; /* a matcher's keys are all higher */
    for (size_t i = 0; i <= sifting->sieve_count; i++) {
        Sieve sieve = sieve_at(sifting, i);
        Tray *tray = &sifter->trays[i];
        for (size_t column = 0; column < columns_of(&sieve); column++) {
            Field field = column_at(sifting->rule, &sieve, column);
            LIST_ADD(
                &tray->columns,
                (Target){.base = sifter->source->data, field.type, field.width == WIDTH_NARROW});
        }
    }
    sifter->latest = INT64_MIN;
    sifter->key_count = 0;
    memset(sifter->slots, 0, sizeof sifter->slots);
}

Tally sift_chunk(const Sifting *sifting, uint32_t serial, const Source *source, Range chunk,
                 Tray *trays) {
    Sifter *sifter = memory_alloc(1, sizeof *sifter);
    sifter->sifting = sifting;
    sifter->source = source;
    sifter->trays = trays;
    begin(sifter, serial, chunk.end - chunk.start);
    Lines lines = {source->data, .rest = chunk};
    bool is_plain = sift_lines(sifter, &lines);
    if (sifting->outline.key_count > 0 && is_plain) {
        outline_keys(sifter);
    } else if (sifting->outline.key_count > 0) {
        add_to_outline(sifter, chunk);
    }
    memory_free(sifter);
    return lines.tally;
}
