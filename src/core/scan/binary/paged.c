#include "lutra/paged.h"

#include "lutra/simd.h"

enum { INDEXED_VALUES = 64 };

/* What the value of the head's first field says of a record. */
typedef struct {
    const RecordKind *first; /* the first kind that is worth trying */
    /* If that is surely its kind, it has a payload of this size and padding, and it adds one field
     * to the time. Otherwise `size` is 0. */
    uint32_t size, padding;
    const RecordField *step;
} Shortcut;

typedef struct {
    const Paging *paging;
    const char *data;
    const Column *starts;
    Column *times;
    Shortcut shortcuts[INDEXED_VALUES];
} Reading;

typedef struct {
    uint64_t fields[MAX_HEAD_FIELDS];
} Head;

/* Unused fields are 0. A field may lie past the page's end, but never past the source's padding. */
INLINE Head head_at(const Paging *paging, const char *record) {
    Head head = {0};
    for (size_t i = 0; i < MAX_HEAD_FIELDS; i++) {
        if (i < paging->head_count) {
            head.fields[i] = (uint64_t)record_integer(&paging->head[i], record);
        }
    }
    return head;
}

INLINE uint64_t sum_of(const HeadSum *sum, const Head *head) {
    uint64_t total = sum->constant;
    for (size_t i = 0; i < MAX_HEAD_FIELDS; i++) {
        total += sum->factors[i] * head->fields[i];
    }
    return total;
}

INLINE const RecordKind *kind_of(const Reading *job, const Head *head) {
    const Paging *paging = job->paging;
    uint64_t value = head->fields[0];
    for (const RecordKind *kind = value < INDEXED_VALUES ? job->shortcuts[value].first
                                                         : paging->kinds;
         kind < paging->kinds + paging->kind_count; kind++) {
        bool fits = true;
        for (size_t i = 0; i < MAX_HEAD_FIELDS; i++) {
            fits &= head->fields[i] - kind->least[i] <= kind->range[i];
        }
        if (fits) {
            return kind;
        }
    }
    return NULL;
}

INLINE uint64_t time_after(const RecordKind *kind, const Head *head, uint64_t time,
                           uint64_t page_time) {
    uint64_t value = sum_of(&kind->time, head);
    if (kind->step == CLOCK_SET) {
        return (time & ~kind->time_mask) | (value & kind->time_mask);
    }
    return (kind->step == CLOCK_ADD ? time : page_time) + value;
}

typedef struct {
    size_t at, end; /* in the source */
    uint64_t page_time, time;
    Range payload; /* of the record before `at` */
} Walk;

typedef enum { STEP_PAYLOAD, STEP_OTHER, STEP_END, STEP_DAMAGE } Step;

static Step step_by_kind(const Reading *job, Walk *walk) {
    const Paging *paging = job->paging;
    Head head = head_at(paging, job->data + walk->at);
    const RecordKind *kind = kind_of(job, &head);
    if (!kind || kind->ends_page) {
        return kind ? STEP_END : STEP_DAMAGE;
    }
    uint64_t size = sum_of(&kind->size, &head);
    walk->time = time_after(kind, &head, walk->time, walk->page_time);
    if (size < max_size(kind->payload_at, paging->least) || size > walk->end - walk->at) {
        return STEP_DAMAGE;
    }
    walk->payload = (Range){walk->at + kind->payload_at, walk->at + size};
    walk->at += size + ((kind->payload_at - size) & (paging->align - 1));
    return kind->has_payload ? STEP_PAYLOAD : STEP_OTHER;
}

INLINE Step step(const Reading *job, const RecordField *first, Walk *walk) {
    const char *record = job->data + walk->at;
    uint64_t value = (uint64_t)record_integer(first, record);
    const Shortcut *known = &job->shortcuts[value % INDEXED_VALUES];
    if (value >= INDEXED_VALUES || known->size == 0 || known->size > walk->end - walk->at) {
        Walk copy = *walk; /* so that the walk itself can stay in registers */
        Step taken = step_by_kind(job, &copy);
        *walk = copy;
        return taken;
    }
    walk->time += (uint64_t)record_integer(known->step, record);
    walk->payload = (Range){walk->at + known->first->payload_at, walk->at + known->size};
    walk->at += known->size + known->padding;
    return STEP_PAYLOAD;
}

/* Writes at most `room` payloads and their times, unless `spans` is NULL. */
INLINE ItemCount walk_page(const Reading *job, Parent page, size_t room, int64_t *spans,
                           int64_t *times) {
    int64_t start;
    if (!column_get(job->starts, page.row, &start)) {
        return (ItemCount){.is_damaged = true};
    }
    RecordField first = job->paging->head[0];
    size_t least = job->paging->least;
    Walk walk = {page.bytes.start, page.bytes.end, (uint64_t)start, .time = (uint64_t)start};
    size_t count = 0;
    while (walk.at + least <= walk.end && count < room) {
        Step taken = step(job, &first, &walk);
        if (taken >= STEP_END || walk.time > INT64_MAX) {
            return (ItemCount){count, .is_damaged = taken != STEP_END};
        }
        if (spans && taken == STEP_PAYLOAD) {
            spans[count] = span_cell(walk.payload.start, walk.payload.end - walk.payload.start);
            times[count] = (int64_t)walk.time;
        }
        count += taken == STEP_PAYLOAD;
    }
    return (ItemCount){count, .is_damaged = false};
}

VECTORISED static ItemCount count_records(void *context, Parent page) {
    return walk_page(context, page, SIZE_MAX, NULL, NULL);
}

static void prepare_times(void *context, size_t total) {
    *((Reading *)context)->times = column_new(TYPE_INT, WIDTH_WIDE, total, false);
}

/* A file that changes between the two walks gives empty records, and never unwritten cells. */
VECTORISED static void fill_records(void *context, Parent page, Range items, int64_t *spans) {
    const Reading *job = context;
    int64_t *times = job->times->cells;
    size_t room = items.end - items.start;
    size_t filled = walk_page(job, page, room, spans + items.start, times + items.start).count;
    for (size_t item = items.start + filled; item < items.end; item++) {
        spans[item] = times[item] = 0;
    }
}

static Shortcut shortcut_for(const Paging *paging, uint64_t value) {
    const RecordKind *end = paging->kinds + paging->kind_count;
    const RecordKind *kind = paging->kinds;
    while (kind < end && value - kind->least[0] > kind->range[0]) {
        kind++;
    }
    Shortcut shortcut = {.first = kind};
    if (kind == end || !kind->has_payload || kind->ends_page || kind->step != CLOCK_ADD) {
        return shortcut;
    }
    bool is_settled = kind->time.constant == 0;
    size_t steps = 0;
    for (size_t i = 0; i < MAX_HEAD_FIELDS; i++) {
        is_settled &= i == 0 || (kind->range[i] == UINT64_MAX && kind->size.factors[i] == 0);
        is_settled &= kind->time.factors[i] <= (i < paging->head_count);
        steps += kind->time.factors[i] != 0;
        shortcut.step = kind->time.factors[i] ? &paging->head[i] : shortcut.step;
    }
    uint64_t size = kind->size.constant + kind->size.factors[0] * value;
    if (is_settled && steps == 1 && size >= max_size(kind->payload_at, paging->least) &&
        size <= MAX_TEXT_LENGTH) {
        shortcut.size = (uint32_t)size;
        shortcut.padding = (uint32_t)((kind->payload_at - size) & (paging->align - 1));
    }
    return shortcut;
}

bool pages_read(const Paging *paging, const Column *pages, const Column *starts, Items *items,
                Column *times, Error *error) {
    Reading job = {paging, pages->source ? pages->source->data : NULL, starts, .times = times};
    for (uint64_t value = 0; value < INDEXED_VALUES; value++) {
        job.shortcuts[value] = shortcut_for(paging, value);
    }
    ItemWalk walk = {&job, count_records, prepare_times, fill_records};
    return items_find(pages, &walk, items, error);
}
