/* Rows as text. Each row of a block has a line of its own, and a part of the template is added to
 * all of them before the next, so that one kind of work runs at a time. */
#include <stdlib.h>

#include "lutra/simd.h"
#include "render.h"

/* Copying a fixed size needs no call, and the next copy overwrites what is too much. */
enum { SHORT = TEXT_PADDING, LONG = 2 * SHORT, PART_ROOM = 2 * LONG };

/* The rows of a block that have one template, by their places in it. */
typedef struct {
    size_t count;
    uint8_t places[BLOCK_ROWS];
} Chosen;

static void pad(Buffer *buffer, size_t start, int width) {
    size_t length = buffer->length - start;
    size_t used = display_width((Text){buffer_room(buffer, 0) - length, length});
    size_t spaces = (size_t)abs(width) - min_size(used, (size_t)abs(width));
    char *end = buffer_room(buffer, spaces);
    if (width > 0) {
        end = memmove(end - length + spaces, end - length, length);
        end -= spaces;
    }
    memset(end, ' ', spaces);
    buffer->length += spaces;
}

static void add_cell(Buffer *line, const Part *part, size_t row) {
    size_t start = line->length;
    write_cell(line, part, row);
    if (part->width) {
        pad(line, start, part->width);
    }
}

/* What is written before a cell: a short text, and after it spaces to align a number with. */
typedef struct {
    char text[LONG];
    size_t length;
} Lead;

/* A text that is too long for a lead is added at once. */
INLINE Lead lead_of(Renderer *renderer, const Chosen *chosen, Text text) {
    Lead lead = {.length = text.length <= SHORT ? text.length : 0};
    memset(lead.text, ' ', LONG);
    memcpy(lead.text, text.data, lead.length);
    for (size_t i = 0; text.length > SHORT && i < chosen->count; i++) {
        buffer_add(&renderer->lines[chosen->places[i]], text);
    }
    return lead;
}

/* Gives where the cell starts. It has room for LONG bytes. */
INLINE char *put_lead(Buffer *line, const Lead *lead, size_t bytes) {
    return copy_blocks(buffer_room(line, PART_ROOM), lead->text, bytes) + lead->length;
}

INLINE void end_at(Buffer *line, const char *end) {
    line->length = (size_t)(end - line->data);
}

INLINE void add_text(Renderer *renderer, const Chosen *chosen, Text text) {
    Lead lead = lead_of(renderer, chosen, text);
    for (size_t i = 0; lead.length > 0 && i < chosen->count; i++) {
        Buffer *line = &renderer->lines[chosen->places[i]];
        end_at(line, put_lead(line, &lead, SHORT));
    }
}

/* A cell that a field has written lately. */
typedef struct {
    int64_t cell;
    uint32_t key; /* the field's number, and whether the cell is null */
    uint32_t length;
    char text[LONG];
} Written;

static __attribute__((noinline)) void add_and_remember(Buffer *line, const Part *part, size_t row,
                                                       Written fresh, Written *written) {
    size_t start = line->length;
    add_cell(line, part, row);
    if (line->length - start <= LONG) {
        fresh.length = (uint32_t)(line->length - start);
        memcpy(fresh.text, line->data + start, fresh.length);
        *written = fresh;
    }
}

/* For any cell but a span. Symbols, nulls and small numbers repeat, so the text is remembered. */
INLINE void put_remembered(Buffer *line, char *at, const Part *part, size_t row, int64_t cell,
                           bool null) {
    enum { REMEMBERED_BITS = 10 };
    static _Thread_local Written recent[1 << REMEMBERED_BITS];
    uint32_t key = 2 * part->field + null;
    Written *written = &recent[((uint64_t)cell + ((uint64_t)key << 32)) * 0x9e3779b97f4a7c15U >>
                               (64 - REMEMBERED_BITS)];
    if (written->key != key || written->cell != cell) {
        end_at(line, at);
        add_and_remember(line, part, row, (Written){.cell = cell, .key = key}, written);
        return;
    }
    copy_blocks(at, written->text, written->length);
    end_at(line, at + written->length);
}

/* Whether the part's cells from 0 up need no more than digits, a point and spaces before them. */
static bool is_simple_number(const Part *part) {
    Type type = part->column->type;
    bool is_exact = part->style == STYLE_DECIMAL && part->least <= part->scale &&
                    part->scale <= part->most && part->width == 0;
    return (type == TYPE_INT || type == TYPE_UINT) && part->suffix.length == 0 && !part->plus &&
           (is_exact || (part->style == STYLE_PLAIN && (unsigned)part->width <= SHORT));
}

INLINE bool all_short(const Vector *vector, size_t count) {
    uint64_t others = 0;
    uint8_t states = 0;
    for (size_t i = 0; i < count; i++) {
        others |= (uint64_t)vector->cells[i] >= EIGHT_DIGITS;
    }
    for (size_t i = 0; i < count; i++) {
        states |= vector->states[i];
    }
    return !others && !states;
}

/* The digits of all cells are worked out first, since that can be done in vectors. */
INLINE void add_short_numbers(Buffer *lines, const Chosen *chosen, Lead lead, const Vector *vector,
                              size_t width) {
    uint64_t words[BLOCK_ROWS];
    size_t count = chosen->count;
    for (size_t i = 0; i < count; i++) {
        words[i] = eight_digits((uint32_t)vector->cells[i]);
    }
    for (size_t i = 0; i < count; i++) {
        Buffer *line = &lines[chosen->places[i]];
        size_t digits = 8 - (size_t)__builtin_ctzll(words[i] | (uint64_t)1 << 56) / 8;
        char *end = put_lead(line, &lead, lead.length + width) + max_size(width, digits);
        end_at(line, end);
        put_word(end - digits, (words[i] | ZEROS) >> 8 * (8 - digits));
    }
}

INLINE char *put_number(char *at, uint64_t value, int scale, int least, size_t width) {
    if (scale) {
        return put_decimal(at, value, scale, least);
    }
    size_t digits = digit_count(value);
    return put_digits(at + max_size(width, digits) - digits, value, digits);
}

INLINE void add_numbers(Renderer *renderer, const Chosen *chosen, Lead lead, const Part *part,
                        const Vector *vector) {
    int scale = part->style == STYLE_DECIMAL ? part->scale : 0;
    size_t width = (size_t)part->width;
    bool takes_sign = width == 0 && part->column->type == TYPE_INT;
    if (scale == 0 && all_short(vector, chosen->count)) {
        add_short_numbers(renderer->lines, chosen, lead, vector, width);
        return;
    }
    for (size_t i = 0; i < chosen->count; i++) {
        Buffer *line = &renderer->lines[chosen->places[i]];
        char *at = put_lead(line, &lead, LONG);
        int64_t cell = vector->cells[i];
        if (vector->states[i] || (cell < 0 && !takes_sign)) {
            size_t row = renderer->block.start + chosen->places[i];
            put_remembered(line, at, part, row, cell, vector->states[i]);
            continue;
        }
        *at = cell < 0 ? '-' : ' ';
        uint64_t size = cell < 0 ? 0 - (uint64_t)cell : (uint64_t)cell;
        end_at(line, put_number(at + (cell < 0), size, scale, part->least, width));
    }
}

INLINE void read_chosen(const Column *column, Range block, const Chosen *chosen, Vector *vector) {
    if (4 * chosen->count < block.end - block.start) {
        for (size_t i = 0; i < chosen->count; i++) {
            int64_t cell;
            bool is_present = column_get(column, block.start + chosen->places[i], &cell);
            vector->states[i] = !is_present;
            vector->cells[i] = is_present ? cell : 0;
        }
        return;
    }
    column_read(column, block.start, block.end - block.start, vector);
    for (size_t i = 0; chosen->count < block.end - block.start && i < chosen->count; i++) {
        vector->states[i] = vector->states[chosen->places[i]];
        vector->cells[i] = vector->cells[chosen->places[i]];
    }
}

INLINE void add_cells(Renderer *renderer, const Chosen *chosen, const Part *part) {
    Lead lead = lead_of(renderer, chosen, part->literal);
    Vector vector;
    read_chosen(part->column, renderer->block, chosen, &vector);
    if (is_simple_number(part)) {
        add_numbers(renderer, chosen, lead, part, &vector);
        return;
    }
    for (size_t i = 0; i < chosen->count; i++) {
        Buffer *line = &renderer->lines[chosen->places[i]];
        put_remembered(line, put_lead(line, &lead, SHORT), part,
                       renderer->block.start + chosen->places[i], vector.cells[i],
                       vector.states[i]);
    }
}

/* A row's items often show one text, which is then copied from the item before. */
static void add_texts(Renderer *renderer, const Chosen *chosen, const Part *part, bool is_repeat) {
    for (size_t i = 0; i < chosen->count; i++) {
        Buffer *line = &renderer->lines[chosen->places[i]];
        Range *latest = &renderer->latest_texts[i];
        if (is_repeat) {
            char *at = buffer_room(line, latest->end - latest->start);
            end_at(line, mempcpy(at, line->data + latest->start, latest->end - latest->start));
            continue;
        }
        latest->start = line->length;
        add_cell(line, part, renderer->block.start + chosen->places[i]);
        latest->end = line->length;
    }
}

static void trim_lines(Renderer *renderer, const Chosen *chosen) {
    for (size_t i = 0; i < chosen->count; i++) {
        Buffer *line = &renderer->lines[chosen->places[i]];
        while (line->length > 0 && line->data[line->length - 1] == ' ') {
            line->length--;
        }
    }
}

VECTORISED static void add_template(Renderer *renderer, const Chosen *chosen,
                                    const Template *template) {
    uint32_t latest_text = 0; /* a field */
    for (const Part *part = template->parts; part < template->parts + template->count; part++) {
        if (part->starts_item) {
            add_text(renderer, chosen, part == template->parts ? TEXT("") : renderer->after);
            add_text(renderer, chosen, renderer->before);
        }
        if (renderer->layout->trim && part->literal.data[0] == '\n') {
            trim_lines(renderer, chosen);
            latest_text = 0;
        }
        if (part->column && part->column->type != TYPE_TEXT && !part->syntax) {
            add_cells(renderer, chosen, part);
            continue;
        }
        add_text(renderer, chosen, part->literal);
        if (part->column) {
            add_texts(renderer, chosen, part, part->field == latest_text);
            latest_text = part->field;
        }
    }
    add_text(renderer, chosen, template->count > 0 ? renderer->after : TEXT(""));
}

/* Takes out of `choices` the rows that have the same as the one at `first`. */
static Chosen take_alike(int64_t *choices, size_t first, size_t count) {
    Chosen chosen;
    int64_t choice = choices[first];
    chosen.count = 0;
    for (size_t place = first; place < count; place++) {
        chosen.places[chosen.count] = (uint8_t)place;
        chosen.count += choices[place] == choice;
        choices[place] = choices[place] == choice ? 0 : choices[place];
    }
    return chosen;
}

void render_block(Renderer *renderer, Range rows) {
    const Layout *layout = renderer->layout;
    size_t count = min_size(rows.end - rows.start, BLOCK_ROWS);
    renderer->block = (Range){rows.start, rows.start + count};
    for (size_t place = 0; place < count; place++) {
        renderer->lines[place].length = 0;
    }
    Column first = {.type = TYPE_INT, .width = WIDTH_CONSTANT, .constant = 1};
    Vector choices;
    column_read(layout->choice ? layout->choice : &first, rows.start, count, &choices);
    for (size_t place = 0; place < count; place++) {
        int64_t choice = choices.cells[place];
        if (choice >= 1 && (size_t)choice <= layout->template_count) {
            Chosen chosen = take_alike(choices.cells, place, count);
            add_template(renderer, &chosen, &layout->templates[choice - 1]);
        }
    }
}

void renderer_free(Renderer *renderer) {
    for (size_t place = 0; place < BLOCK_ROWS; place++) {
        buffer_free(&renderer->lines[place]);
    }
}
