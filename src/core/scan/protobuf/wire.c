#include "wire.h"

#include "lutra/record.h"

Column wire_column(WireKind kind, Width width, Source *source, size_t rows) {
    if (width == WIDTH_CONSTANT) {
        return column_constant(TYPE_NULL, 0, rows);
    }
    if (kind == WIRE_BYTES || kind == WIRE_WHICH_BYTES) {
        Column texts = column_of_type(TYPE_TEXT, rows);
        texts.source = source_retain(source);
        return texts;
    }
    if (kind == WIRE_UINT || kind == WIRE_FLOAT) {
        return column_of_type(kind == WIRE_UINT ? TYPE_UINT : TYPE_FLOAT, rows);
    }
    return column_new(TYPE_INT, width, rows, true);
}

static void index_number(FieldIndex *index, uint32_t number, FieldSet field) {
    *(number < INDEXED_NUMBERS ? &index->by_number[number] : &index->of_large) |= field;
}

void index_fields(FieldIndex *index, const WireField *fields, size_t count) {
    *index = (FieldIndex){.fields = fields, .count = count};
    for (size_t i = 0; i < count; i++) {
        FieldSet field = (FieldSet)1 << i;
        if (fields[i].kind < WIRE_WHICH) {
            index_number(index, fields[i].number, field);
        } else if (fields[i].from > 0) {
            index->of_large |= field;
            for (uint32_t number = fields[i].from; number < INDEXED_NUMBERS; number++) {
                index->by_number[number] |= field;
            }
        } else if (fields[i].among_count == 0) {
            index->of_any |= field;
        }
        for (size_t j = 0; j < fields[i].among_count; j++) {
            index_number(index, fields[i].among[j], field);
        }
    }
    for (size_t number = 0; number < INDEXED_NUMBERS; number++) {
        index->by_number[number] |= index->of_any;
    }
}

FieldSet fields_of_large_number(const FieldIndex *index, uint32_t number) {
    FieldSet found = 0;
    for (size_t i = 0; i < index->count; i++) {
        const WireField *field = &index->fields[i];
        bool wants = field->number == number || (field->from > 0 && number >= field->from);
        for (size_t j = 0; j < field->among_count; j++) {
            wants |= field->among[j] == number;
        }
        found |= (FieldSet)wants << i;
    }
    return found;
}

/* A row takes some 70 bytes, so messages that are next to empty could exhaust any memory. */
enum { ALWAYS_ALLOWED = 1 << 20, LEAST_MEAN_SIZE = 8 };

static bool frame_range(uint32_t number, Text resume, const Source *source, Range range,
                        CellList *spans, RangeList *gaps) {
    const char *end = source->data + range.end;
    for (size_t at = range.start; at < range.end;) {
        Wire wire;
        const char *after = wire_field(source->data + at, end, &wire);
        bool is_sound = after && wire.number == number && wire.type == AS_LENGTH;
        if (!is_sound) {
            Text rest = text_between(source->data + at, end);
            after = resume.length > 0 ? text_find(rest, resume) : NULL;
            after = after ? after + resume.length : end;
        }
        Range field = {at, (size_t)(after - source->data)};
        if (is_sound && field.end - at <= MAX_TEXT_LENGTH) {
            LIST_ADD(spans, span_cell(at, field.end - at));
        } else {
            LIST_ADD(gaps, field);
        }
        at = field.end;
        if (spans->count > ALWAYS_ALLOWED && spans->count > at / LEAST_MEAN_SIZE) {
            return false;
        }
    }
    return true;
}

bool protobuf_frame(uint32_t number, Text resume, Source *source, const Range *ranges,
                    size_t range_count, Column *spans, RangeList *gaps, Error *error) {
    CellList cells = {0};
    for (const Range *range = ranges; range < ranges + range_count; range++) {
        if (!frame_range(number, resume, source, *range, &cells, gaps)) {
            memory_free(cells.items);
            return error_set(
                error,
                "it has over a million messages of under %d bytes each, which no real trace has",
                LEAST_MEAN_SIZE);
        }
    }
    return spans_of_list(&cells, source, spans, error);
}
