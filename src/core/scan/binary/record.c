#include "lutra/record.h"

#include <math.h>
#include <stdatomic.h>

#include "lutra/parallel.h"
#include "lutra/simd.h"
#include "lutra/varint.h"

typedef struct {
    const Framing *framing;
    const char *data;
    size_t end;
} Stream;

/* Reads the field that gives a record's size. Returns the place after it, or NULL. */
static const char *read_length(const Stream *stream, const char *record, int64_t *value,
                               int64_t *counted) {
    const Framing *framing = stream->framing;
    RecordField field = framing->length;
    const char *at = record + field.at;
    const char *end = stream->data + stream->end;
    for (unsigned i = 0; at && i < framing->varints_before + (field.kind == RECORD_VARINT); i++) {
        const char *after = read_varint(at, end, (uint64_t *)value);
        *counted += after && framing->counted_varints >> i & 1 ? after - at : 0;
        at = after;
    }
    if (!at || field.kind == RECORD_VARINT) {
        return at;
    }
    if ((size_t)(end - at) < field.size) {
        return NULL;
    }
    field.at = 0;
    *value = record_integer(&field, at);
    return at + field.size;
}

/* 0 if the record's own bytes give no size that holds them. */
static size_t own_size(const Stream *stream, const char *record) {
    const Framing *framing = stream->framing;
    int64_t value = 0;
    int64_t counted = 0;
    const char *after = read_length(stream, record, &value, &counted);
    int64_t size = 0;
    for (size_t i = 0; i < framing->size_count; i++) {
        size = framing->sizes[i].key == value ? (int64_t)framing->sizes[i].size : size;
    }
    if (framing->size_count == 0 && (uint64_t)value <= MAX_TEXT_LENGTH) {
        size = value * framing->factor + framing->bias + counted;
    }
    return after && size >= after - record ? (size_t)size : 0;
}

/* The size that a record starting here claims, or 0 if none can start here. It may pass the end. */
static inline size_t claimed_size(const Stream *stream, size_t at) {
    const Framing *framing = stream->framing;
    if (stream->end - at < framing->least) {
        return 0;
    }
    const uint8_t *magic = (const uint8_t *)stream->data + at + framing->magic_at;
    for (size_t i = 0; i < framing->magic_size; i++) {
        if ((magic[i] ^ framing->magic[i]) & framing->mask[i]) {
            return 0;
        }
    }
    size_t size = framing->size ? framing->size : own_size(stream, stream->data + at);
    return size >= framing->least && size <= MAX_TEXT_LENGTH ? size : 0;
}

static inline size_t whole_size(const Stream *stream, size_t at) {
    size_t size = claimed_size(stream, at);
    return size <= stream->end - at ? size : 0;
}

/* A magic may occur by chance, but hardly twice a record apart. */
static bool has_successor(const Stream *stream, size_t at) {
    size_t size = whole_size(stream, at);
    return size > 0 && claimed_size(stream, at + size) > 0;
}

static bool is_last(const Stream *stream, size_t at) {
    size_t size = whole_size(stream, at);
    return size > 0 && stream->end - at - size < stream->framing->least;
}

/* Where the next record starts after a gap at `from`. In step with the last one, a magic suffices.
 */
static size_t resume(const Stream *stream, size_t from) {
    size_t stride = stream->framing->size;
    for (size_t at = from + 1; stream->framing->magic_size > 0 && at < stream->end; at++) {
        if (whole_size(stream, at) && ((stride && (at - from) % stride == 0) ||
                                       has_successor(stream, at) || is_last(stream, at))) {
            return at;
        }
    }
    return stream->end;
}

/* A record that is followed by none has lost bytes if another run of records starts inside it. */
static size_t start_inside(const Stream *stream, size_t start, size_t size) {
    for (size_t at = start + 1; stream->framing->magic_size > 0 && at < start + size; at++) {
        if (has_successor(stream, at)) {
            return at;
        }
    }
    return 0;
}

/* Records of one size that follow one another from `start`. */
typedef struct {
    Stream stream;
    size_t start;
    int64_t *spans;
    atomic_size_t sound; /* how many there are before the first that is not one */
} Run;

static void frame_part_of_run(void *context, Range records) {
    Run *run = context;
    Stream stream = run->stream;
    size_t size = stream.framing->size;
    size_t record = records.start;
    for (size_t end = min_size(records.end, run->sound);
         record < end && claimed_size(&stream, run->start + record * size); record++) {
        run->spans[record] = span_cell(run->start + record * size, size);
    }
    for (size_t known = run->sound; record < min_size(records.end, known) &&
                                    !atomic_compare_exchange_weak(&run->sound, &known, record);) {
    }
}

/* Takes, on all cores, the records up to the first damage. It leaves the last, which may be cut. */
static size_t frame_run(const Stream *stream, size_t start, CellList *spans) {
    size_t size = stream->framing->size;
    size_t most = size && !stream->framing->attachment_count ? (stream->end - start) / size : 0;
    LIST_RESERVE(spans, most);
    Run run = {*stream, start, spans->items + spans->count, most};
    parallel_for_rows((Range){0, most}, frame_part_of_run, &run);
    size_t taken = run.sound - (run.sound > 0);
    spans->count += taken;
    return start + taken * size;
}

/* How many bytes follow the record as its own; SIZE_MAX for more than any source has. */
static size_t attached_size(const Framing *framing, const char *record, size_t size) {
    for (size_t i = 0; i < framing->attachment_count; i++) {
        const Attachment *own = &framing->attachments[i];
        if (own->type.at + own->type.size <= size && own->length.at + own->length.size <= size &&
            record_integer(&own->type, record) == own->key) {
            uint64_t length = (uint64_t)record_integer(&own->length, record);
            return length > SIZE_MAX / own->factor ? SIZE_MAX : length * own->factor;
        }
    }
    return 0;
}

static void frame_range(const Framing *framing, const Source *source, Range range, CellList *spans,
                        RangeList *gaps) {
    Stream stream = {framing, source->data, range.end};
    for (size_t at = frame_run(&stream, range.start, spans); at < range.end;) {
        size_t size = whole_size(&stream, at);
        size_t next = size ? 0 : resume(&stream, at);
        size_t attached = attached_size(framing, stream.data + at, size);
        if (attached > range.end - at - size) {
            next = resume(&stream, at);
        } else if (size && !attached && at + size < range.end &&
                   !claimed_size(&stream, at + size)) {
            next = start_inside(&stream, at, size);
        }
        if (next) {
            LIST_ADD(gaps, (Range){at, next});
            at = next;
        } else {
            LIST_ADD(spans, span_cell(at, size));
            at += size + attached;
        }
    }
}

bool spans_of_list(CellList *cells, Source *source, Column *spans, Error *error) {
    size_t rows = cells->count;
    if (rows <= MAX_ROWS) {
        *spans = column_new(TYPE_TEXT, WIDTH_WIDE, rows, false);
        spans->source = source_retain(source);
        LIST_RESERVE(cells, 0);
        memcpy(spans->cells, cells->items, rows * sizeof(int64_t));
    }
    LIST_FREE(cells);
    return rows <= MAX_ROWS || error_set(error, "has more than %zu records; split it", MAX_ROWS);
}

bool records_frame(const Framing *framing, Source *source, const Range *ranges, size_t range_count,
                   Column *spans, RangeList *gaps, Error *error) {
    CellList cells = {0};
    LIST_RESERVE(&cells, 0);
    for (const Range *range = ranges; range < ranges + range_count; range++) {
        frame_range(framing, source, *range, &cells, gaps);
    }
    return spans_of_list(&cells, source, spans, error);
}

/* `may_fit` is for an integer whose values may all be narrow, though its bits allow others. */
static Column column_for(const RecordField *field, Source *source, size_t rows, bool may_fit) {
    unsigned signed_bits = field->bits + !field->is_signed;
    if (field->kind == RECORD_FLOAT) {
        return column_of_type(TYPE_FLOAT, rows);
    }
    if (field->kind == RECORD_VARINT || field->kind == RECORD_VARINT_SIZE) {
        bool is_unsigned = field->kind == RECORD_VARINT && !field->is_signed;
        return column_of_type(is_unsigned ? TYPE_UINT : TYPE_INT, rows);
    }
    if (field->kind == RECORD_STRING) {
        Column texts = column_of_type(TYPE_TEXT, rows);
        texts.source = source_retain(source);
        return texts;
    }
    /* The lowest value of a narrow cell means null, so a signed field needs a bit to spare. */
    Width width = field->bits < 8 ? WIDTH_BYTE : field->bits < 32 ? WIDTH_NARROW : WIDTH_WIDE;
    width = width == WIDTH_WIDE && may_fit && signed_bits <= 64 ? WIDTH_NARROW : width;
    return column_new(signed_bits > 64 ? TYPE_UINT : TYPE_INT, width, rows, true);
}

static void read_field(RecordField field, const Source *source, const Vector *spans, size_t count,
                       Vector *restrict values) {
    for (size_t i = 0; i < count; i++) {
        Range record = span_range(spans->cells[i]);
        bool inside = !spans->states[i] && field.at + field.size <= record.end - record.start;
        const char *start = source->data + record.start;
        size_t room = field.size ? field.size : record.end - record.start - field.at;
        values->states[i] = !inside;
        values->cells[i] = !inside ? 0
                           : field.kind == RECORD_STRING
                               ? span_cell(record.start + field.at, strnlen(start + field.at, room))
                               : record_integer(&field, start);
    }
}

/* Turns bits that have been read as integers into the numbers that they stand for. */
static void as_floats(const RecordField *field, size_t count, Vector *values) {
    for (size_t i = 0; i < count; i++) {
        float single;
        memcpy(&single, &values->cells[i], sizeof single);
        double value = field->size == sizeof single ? single : cell_float(values->cells[i]);
        values->states[i] = isfinite(value) ? values->states[i] : CELL_NULL;
        values->cells[i] = values->states[i] ? 0 : float_cell(value);
    }
}

static void read_varints(const RecordField *field, const Source *source, const Vector *spans,
                         size_t count, Vector *values) {
    for (size_t i = 0; i < count; i++) {
        Text record = source_text(source, span_range(spans->cells[i]));
        const char *start = record.data + min_size(field->at, record.length);
        uint64_t value;
        const char *after = read_varint(start, record.data + record.length, &value);
        int64_t cell = field->is_signed ? from_zigzag(value) : (int64_t)value;
        values->states[i] = !after;
        values->cells[i] = !after ? 0 : field->kind == RECORD_VARINT ? cell : after - start;
    }
}

static void read_any(const RecordField *field, const Source *source, const Vector *spans,
                     size_t count, Vector *values) {
    if (field->kind == RECORD_VARINT || field->kind == RECORD_VARINT_SIZE) {
        read_varints(field, source, spans, count, values);
        return;
    }
    read_field(*field, source, spans, count, values);
    if (field->kind == RECORD_FLOAT) {
        as_floats(field, count, values);
    }
}

typedef struct {
    const RecordField *fields;
    size_t field_count;
    const Column *spans;
    Column *columns;
    atomic_bool *overflowed; /* for each field: a value did not fit its narrow column */
} Reading;

/* The length of the shortest record, or 0 if any is null. */
INLINE size_t shortest_of(const Vector *spans, size_t count) {
    uint32_t shortest = MAX_TEXT_LENGTH;
    for (size_t i = 0; i < count; i++) {
        uint32_t length = (uint32_t)spans->cells[i] & MAX_TEXT_LENGTH;
        shortest = length < shortest ? length : shortest;
    }
    return shortest;
}

/* For an integer that every record of the batch holds. False if the column is too narrow. */
INLINE bool read_whole_integers(RecordField field, const char *data, const Vector *spans,
                                Range rows, Column column) {
    size_t count = rows.end - rows.start;
    int64_t words[BATCH];
    UNROLLED for (size_t i = 0; i < count; i++) {
        memcpy(&words[i], data + span_range(spans->cells[i]).start + field.at, sizeof *words);
    }
    field.at = 0;
    for (size_t i = 0; i < count; i++) {
        words[i] = record_integer(&field, (const char *)&words[i]);
    }
    void *cells = (char *)column.cells + rows.start * column.width;
    for (size_t i = 0; column.width == WIDTH_BYTE && i < count; i++) {
        ((int8_t *)cells)[i] = (int8_t)words[i];
    }
    for (size_t i = 0; column.width == WIDTH_NARROW && i < count; i++) {
        ((int32_t *)cells)[i] = (int32_t)words[i];
    }
    if (column.width == WIDTH_WIDE) {
        memcpy(cells, words, count * sizeof *words);
        memset(column.nulls + rows.start, 0, count);
    }
    return column.width != WIDTH_NARROW || cells_fit_narrow(words, count);
}

VECTORISED static void read_task(void *context, Range rows) {
    const Reading *job = context;
    Vector spans;
    Vector values;
    for (size_t start = rows.start; start < rows.end; start += BATCH) {
        size_t count = min_size(BATCH, rows.end - start);
        column_read(job->spans, start, count, &spans);
        size_t shortest = shortest_of(&spans, count);
        for (size_t i = 0; i < job->field_count; i++) {
            RecordField field = job->fields[i];
            Column *column = &job->columns[i];
            bool fits;
            if (field.kind == RECORD_INTEGER && field.at + field.size <= shortest) {
                fits = read_whole_integers(field, job->spans->source->data, &spans,
                                           (Range){start, start + count}, *column);
            } else {
                read_any(&job->fields[i], job->spans->source, &spans, count, &values);
                column_write(column, start, count, &values);
                fits = column->width != WIDTH_NARROW || cells_fit_narrow(values.cells, count);
            }
            if (!fits) {
                job->overflowed[i] = true;
            }
        }
    }
}

/* Makes the columns wide that were too narrow, and gives whether there were any. */
static bool widen(const Reading *job) {
    bool has_widened = false;
    for (size_t i = 0; i < job->field_count; i++) {
        if (atomic_exchange(&job->overflowed[i], false)) {
            column_release(&job->columns[i]);
            job->columns[i] = column_for(&job->fields[i], NULL, job->spans->count, false);
            has_widened = true;
        }
    }
    return has_widened;
}

/* Integers start narrow. Most that need more show it in the first or the last few records. */
void records_read(const RecordField *fields, size_t field_count, const Column *spans,
                  Column *columns) {
    for (size_t i = 0; i < field_count; i++) {
        columns[i] = column_for(&fields[i], spans->source, spans->count, true);
    }
    Reading job = {fields, field_count, spans, columns,
                   memory_zeroed(field_count, sizeof(atomic_bool))};
    if (spans->count > BATCH) {
        read_task(&job, (Range){0, BATCH});
        read_task(&job, (Range){spans->count - BATCH, spans->count});
        widen(&job);
    }
    do {
        parallel_try_rows((Range){0, spans->count}, read_task, &job);
    } while (widen(&job));
    memory_free(job.overflowed);
    for (Column *column = columns; column < columns + field_count; column++) {
        column_forget_nulls_if_none(column);
    }
}
