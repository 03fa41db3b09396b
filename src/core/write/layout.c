/* Finds the parts of a layout that write one column alike, so that they share what is remembered.
 */
#include "lutra/write.h"

static bool is_same_text(Text a, Text b) {
    return text_compare(a, b) == 0;
}

static bool rename_alike(const Part *a, const Part *b) {
    bool are_alike = !a->syntax == !b->syntax && a->rename_count == b->rename_count;
    for (size_t i = 0; are_alike && i < a->rename_count; i++) {
        are_alike = is_same_text(a->renames[i], b->renames[i]);
    }
    return are_alike;
}

static bool write_alike(const Part *a, const Part *b) {
    return a->column == b->column && a->style == b->style && a->scale == b->scale &&
           a->least == b->least && a->most == b->most && a->plus == b->plus &&
           a->escape == b->escape && a->width == b->width && is_same_text(a->suffix, b->suffix) &&
           is_same_text(a->null, b->null) && rename_alike(a, b);
}

void layout_prepare(Layout *layout) {
    enum { MOST_FIELDS = 48 };
    static uint32_t serial;
    const Part *fields[MOST_FIELDS];
    size_t count = 0;
    for (size_t i = 0; i < layout->template_count; i++) {
        Template *template = &layout->templates[i];
        for (Part *part = template->parts; part < template->parts + template->count; part++) {
            size_t field = 0;
            while (field < count && !write_alike(fields[field], part)) {
                field++;
            }
            part->field = field < count ? fields[field]->field : ++serial;
            part->syntax = field < count ? fields[field]->syntax : part->syntax;
            if (field == count && count < MOST_FIELDS) {
                fields[count++] = part;
            }
        }
    }
}
