/* Rows as text. The cells of a few rows are first written column by column, each into a slot, so
 * that one kind of work runs at a time. Putting a row together then only copies. */
#include <stdlib.h>

#include "lutra/memory.h"
#include "lutra/simd.h"
#include "render.h"

enum { BLOCK_ROWS = 64, SLOT = 64, HALF_SLOT = SLOT / 2, UNWRITTEN = UINT8_MAX, MOST_FIELDS = 48 };

struct Slots {
    char texts[BLOCK_ROWS][SLOT];
    uint8_t lengths[BLOCK_ROWS];
};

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

static void add_cell(Buffer *buffer, const Part *part, size_t row) {
    size_t start = buffer->length;
    write_cell(buffer, part, row);
    if (part->width) {
        pad(buffer, start, part->width);
    }
}

/* A cell that a part has written lately. */
typedef struct {
    int64_t cell;
    uint32_t key; /* the part's serial number, and whether the cell is null */
    uint8_t length;
    char text[SLOT];
} Written;

/* For any cell. Symbols, nulls and small numbers repeat, so the text is remembered. */
INLINE uint8_t fill_slot(Renderer *renderer, const Part *part, size_t row, int64_t cell, bool null,
                         char *slot) {
    enum { REMEMBERED_BITS = 10 };
    static _Thread_local Written recent[1 << REMEMBERED_BITS];
    uint32_t key = 2 * part->serial + null;
    Written *written = &recent[((uint64_t)cell + ((uint64_t)key << 32)) * 0x9e3779b97f4a7c15U >>
                               (64 - REMEMBERED_BITS)];
    if (written->key != key || written->cell != cell) {
        Buffer *scratch = &renderer->scratch;
        scratch->length = 0;
        add_cell(scratch, part, row);
        *written = (Written){cell, key,
                             scratch->length <= SLOT ? (uint8_t)scratch->length : UNWRITTEN, ""};
        memcpy(written->text, buffer_text(scratch).data, min_size(scratch->length, SLOT));
    }
    memcpy(slot, written->text, SLOT);
    return written->length;
}

/* Whether the part's cells from 0 up need no more than digits, a point and spaces before them. */
static bool is_simple_number(const Part *part) {
    Type type = part->column->type;
    bool is_exact = part->style == STYLE_DECIMAL && part->least <= part->scale &&
                    part->scale <= part->most && part->width == 0;
    return (type == TYPE_INT || type == TYPE_UINT) && part->suffix.length == 0 && !part->plus &&
           (is_exact || (part->style == STYLE_PLAIN && (unsigned)part->width <= HALF_SLOT));
}

INLINE uint8_t put_aligned(char *slot, uint64_t value, size_t width) {
    size_t digits = digit_count(value);
    memset(slot, ' ', HALF_SLOT);
    return (uint8_t)(put_digits(slot + (width > digits ? width - digits : 0), value, digits) -
                     slot);
}

/* For cells below 10^8. Any other gets a wrong text, to be replaced. The digits of all cells are
 * worked out first, since that can be done in vectors. */
INLINE void fill_short_numbers(const Vector *vector, size_t count, size_t scale, size_t width,
                               Slots *restrict slots) {
    uint64_t words[BLOCK_ROWS];
    for (size_t i = 0; i < count; i++) {
        words[i] = eight_digits((uint32_t)vector->cells[i]);
    }
    for (size_t i = 0; i < count; i++) {
        char *slot = slots->texts[i];
        size_t unused = (size_t)__builtin_ctzll(words[i] | (uint64_t)1 << 8 * (7 - scale)) / 8;
        size_t length = 8 - unused;
        if (width > length) {
            memset(slot, ' ', HALF_SLOT);
            length = width;
        }
        put_word(slot + length + unused - 8, (words[i] | ZEROS) >> 8 * unused);
        if (scale) {
            put_word(slot + length - scale, (words[i] | ZEROS) >> 8 * (8 - scale) << 8 | '.');
        }
        slots->lengths[i] = (uint8_t)(length + (scale > 0));
    }
}

INLINE bool all_short(const Vector *vector, size_t count) {
    uint8_t others = 0;
    for (size_t i = 0; i < count; i++) {
        others |= vector->states[i] | ((uint64_t)vector->cells[i] >= EIGHT_DIGITS);
    }
    return !others;
}

VECTORISED static void fill_slots(Renderer *renderer, const Part *part, Slots *slots) {
    size_t start = renderer->block.start;
    size_t count = renderer->block.end - start;
    Vector vector;
    column_read(part->column, start, count, &vector);
    bool is_simple = is_simple_number(part);
    int scale = part->style == STYLE_DECIMAL ? part->scale : 0;
    size_t width = (size_t)part->width;
    bool has_short = is_simple && scale < 8 && (scale == 0 || part->least == scale);
    if (has_short && scale == 0 && width == 0) {
        fill_short_numbers(&vector, count, 0, 0, slots);
    } else if (has_short) {
        fill_short_numbers(&vector, count, (size_t)scale, width, slots);
    }
    for (size_t i = has_short && all_short(&vector, count) ? count : 0; i < count; i++) {
        uint64_t cell = (uint64_t)vector.cells[i];
        char *slot = slots->texts[i];
        if (!is_simple || vector.states[i] || cell > INT64_MAX) {
            slots->lengths[i] =
                fill_slot(renderer, part, start + i, vector.cells[i], vector.states[i], slot);
        } else if (!has_short || cell >= EIGHT_DIGITS) {
            slots->lengths[i] = scale
                                    ? (uint8_t)(put_decimal(slot, cell, scale, part->least) - slot)
                                    : put_aligned(slot, cell, width);
        }
    }
}

static bool is_same_text(Text a, Text b) {
    return text_compare(a, b) == 0;
}

static bool writes_alike(const Part *a, const Part *b) {
    return a->column == b->column && a->style == b->style && a->scale == b->scale &&
           a->least == b->least && a->most == b->most && a->plus == b->plus &&
           a->escape == b->escape && a->width == b->width && is_same_text(a->suffix, b->suffix) &&
           is_same_text(a->null, b->null);
}

void layout_prepare(Layout *layout) {
    static uint32_t serial;
    const Part *fields[MOST_FIELDS];
    layout->field_count = 0;
    for (size_t i = 0; i < layout->template_count; i++) {
        Template *template = &layout->templates[i];
        for (Part *part = template->parts; part < template->parts + template->count; part++) {
            bool has_slots = part->column && part->column->type != TYPE_TEXT && !part->syntax;
            size_t field = 0;
            while (has_slots && field < layout->field_count && !writes_alike(fields[field], part)) {
                field++;
            }
            part->serial = ++serial;
            part->field = has_slots && field < MOST_FIELDS ? (int)field : NO_SLOTS;
            part->fills = part->field != NO_SLOTS && field == layout->field_count;
            part->is_quick = part->field != NO_SLOTS && !part->starts_item &&
                             part->literal.length <= TEXT_PADDING &&
                             !(layout->trim && part->literal.data[0] == '\n');
            if (part->fills) {
                fields[layout->field_count++] = part;
            }
        }
    }
}

static void fill_block(Renderer *renderer, size_t row) {
    const Layout *layout = renderer->layout;
    renderer->block = (Range){row, min_size(row + BLOCK_ROWS, layout->rows)};
    if (!renderer->slots) {
        renderer->slots = memory_alloc(layout->field_count, sizeof(Slots));
    }
    for (size_t i = 0; i < layout->template_count; i++) {
        const Template *template = &layout->templates[i];
        for (const Part *part = template->parts; part < template->parts + template->count; part++) {
            if (part->fills) {
                fill_slots(renderer, part, &renderer->slots[part->field]);
            }
        }
    }
}

void renderer_free(Renderer *renderer) {
    memory_free(renderer->slots);
    buffer_free(&renderer->scratch);
}

static inline const Template *template_of(const Layout *layout, size_t row) {
    int64_t choice = 1;
    bool chosen = !layout->choice || column_get(layout->choice, row, &choice);
    return chosen && choice >= 1 && (size_t)choice <= layout->template_count
               ? &layout->templates[choice - 1]
               : NULL;
}

/* For a separator, which is a byte or two and not padded. */
INLINE void add_short(Buffer *buffer, Text text) {
    for (size_t i = 0; i < text.length; i++) {
        buffer_add_byte(buffer, text.data[i]);
    }
}

/* Copying a fixed size needs no call. */
INLINE void add_padded(Buffer *buffer, Text text) {
    if (text.length > TEXT_PADDING) {
        buffer_add(buffer, text);
        return;
    }
    memcpy(buffer_room(buffer, TEXT_PADDING), text.data, TEXT_PADDING);
    buffer->length += text.length;
}

/* Any part at all. */
INLINE void add_part(const Renderer *renderer, Buffer *buffer, const Part *part, size_t row,
                     size_t row_start) {
    while (renderer->layout->trim && part->literal.data[0] == '\n' && buffer->length > row_start &&
           buffer->data[buffer->length - 1] == ' ') {
        buffer->length--;
    }
    add_padded(buffer, part->literal);
    const Slots *slots =
        renderer->slots && part->field != NO_SLOTS ? &renderer->slots[part->field] : NULL;
    size_t place = row - renderer->block.start;
    if (slots && slots->lengths[place] != UNWRITTEN) {
        add_padded(buffer, (Text){slots->texts[place], slots->lengths[place]});
    } else if (part->column) {
        add_cell(buffer, part, row);
    }
}

/* Adds parts for as long as each is a short literal and a slot. Returns the first that is not. */
INLINE const Part *add_quick_parts(const Slots *all, size_t place, Buffer *buffer, const Part *part,
                                   const Part *end) {
    char *first = buffer_room(buffer, (size_t)(end - part) * (TEXT_PADDING + SLOT));
    char *at = first;
    for (; part < end && part->is_quick; part++) {
        const Slots *slots = &all[part->field];
        size_t length = slots->lengths[place];
        if (length == UNWRITTEN) {
            break;
        }
        memcpy(at, part->literal.data, TEXT_PADDING);
        at += part->literal.length;
        memcpy(at, slots->texts[place], HALF_SLOT);
        if (length > HALF_SLOT) {
            memcpy(at + HALF_SLOT, slots->texts[place] + HALF_SLOT, HALF_SLOT);
        }
        at += length;
    }
    buffer->length += (size_t)(at - first);
    return part;
}

VECTORISED void render_row(Renderer *renderer, Buffer *buffer, size_t row, Text before,
                           Text after) {
    const Template *template = template_of(renderer->layout, row);
    if (!template || template->count == 0) {
        return;
    }
    if (renderer->in_order && row >= renderer->block.end) {
        fill_block(renderer, row);
    }
    const Part *end = template->parts + template->count;
    size_t start = buffer->length;
    for (const Part *part = template->parts; part < end;) {
        if (part->starts_item) {
            add_short(buffer, part == template->parts ? TEXT("") : after);
            add_short(buffer, before);
        }
        add_part(renderer, buffer, part++, row, start);
        if (renderer->slots && part < end && part->is_quick) {
            part = add_quick_parts(renderer->slots, row - renderer->block.start, buffer, part, end);
        }
    }
    add_short(buffer, after);
}
