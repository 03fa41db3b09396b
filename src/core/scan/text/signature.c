/* Remembering a signature, and how each of its captures is read again. */
#include "signature.h"

#include "lutra/memory.h"

static void empty(SignatureCache *cache) {
    memset(cache->slots, 0, sizeof cache->slots);
    cache->used = sizeof(Signature);
    cache->sweeps = symbol_sweeps;
}

SignatureCache *own_signature_cache(void) {
    static _Thread_local SignatureCache *cache;
    if (!cache) {
        cache = memory_alloc(sizeof *cache + sizeof(Signature) + SIGNATURE_BYTES, 1);
        char *bytes = (char *)(cache + 1);
        cache->bytes = bytes + -(uintptr_t)bytes % sizeof(Signature);
        empty(cache);
    } else if (cache->sweeps != symbol_sweeps) {
        empty(cache);
    }
    return cache;
}

void *signature_add(SignatureCache *cache, const Lookup *lookup, size_t size) {
    size_t text_size = blocks_in(lookup->head.length) * sizeof(Bytes);
    size_t total = sizeof(Signature) * (1 + divide_up(text_size + size, sizeof(Signature)));
    if (cache->used + total > SIGNATURE_BYTES) {
        empty(cache);
    }
    uint32_t *slot = &cache->slots[lookup->head.hash >> (32 - SIGNATURE_SLOT_BITS)];
    Signature *signature = (void *)(cache->bytes + cache->used);
    *signature = (Signature){lookup->head.key, lookup->head.hash, lookup->head.length, *slot};
    *slot = cache->used;
    cache->used += (uint32_t)total;
    return mempcpy(signature + 1, lookup->text, text_size);
}

bool signature_decides(const Rule *rule, const Alternative *found, const Match *match) {
    size_t tried = found ? (size_t)(found - rule->alternatives) + 1 : rule->alternative_count;
    return tried <= rule->digit_blind && !match->fragile &&
           (!found || match->count <= MOST_EXTRACTIONS);
}

static size_t count_digits(const char *at, const char *end) {
    return (size_t)(skip_digits(at, end) - at);
}

/* Numbers of few enough digits fit their type, whatever the digits are. */
static Extraction number_extraction(Extraction extraction, const Step *step, const char *line) {
    const char *start = line + extraction.start;
    const char *end = start + extraction.length;
    const char *first = skip_sign(start, end);
    size_t digits = count_digits(first, end);
    bool is_whole = first + digits == end;
    bool is_negative = *start == '-';
    Extraction sure = {EXTRACT_DIGITS, (uint8_t)(first - line), (uint8_t)digits, extraction.target,
                       0};
    if (step->kind == STEP_SCHED_SWITCH || (step->kind == STEP_ID && digits <= 9) ||
        ((step->kind == STEP_INT || step->kind == STEP_UINT) && digits <= 16)) {
        sure.kind = is_negative ? EXTRACT_NEGATIVE : EXTRACT_DIGITS;
        return sure;
    }
    if (step->kind == STEP_FLOAT && is_whole && !is_negative && digits <= 15) {
        sure.kind = EXTRACT_FLOAT;
        return sure;
    }
    if (step->kind == STEP_DECIMAL && !is_whole && !is_negative && step->scale > 0 &&
        digits + step->scale <= 18 && digits <= 16) {
        sure.kind = EXTRACT_DECIMAL;
        sure.value = (int32_t)min_size(count_digits(first + digits + 1, end), step->scale) |
                     step->scale << 8;
        return sure;
    }
    return (Extraction){EXTRACT_STEP, extraction.start, extraction.length, extraction.target,
                        step->place};
}

Extraction extraction_of(const Rule *rule, const Alternative *found, Capture capture,
                         const char *line) {
    const Step *step = &found->steps[capture.step];
    Extraction extraction = {EXTRACT_SPAN, (uint8_t)(capture.text.data - line),
                             (uint8_t)capture.text.length, capture.field, 0};
    bool has_field = capture.field != NO_FIELD;
    if (has_field ? !is_textual(rule->fields[capture.field].type) : reads_number(step)) {
        return number_extraction(extraction, step, line);
    }
    if (!has_field || rule->fields[capture.field].type == TYPE_TEXT) {
        return extraction;
    }
    return as_symbol(extraction, line);
}

Extraction as_symbol(Extraction extraction, const char *line) {
    Text text = {line + extraction.start, extraction.length};
    bool has_digit = false;
    for (size_t i = 0; i < text.length; i++) {
        has_digit |= is_digit(text.data[i]);
    }
    extraction.kind = has_digit ? EXTRACT_SYMBOL : EXTRACT_CONSTANT;
    extraction.value = has_digit ? 0 : symbol_intern_padded(text);
    return extraction;
}

static size_t move_to_front(Extraction *extractions, size_t count, const Target *targets,
                            ExtractionKind kind) {
    size_t moved = 0;
    for (size_t i = 0; i < count; i++) {
        Extraction extraction = extractions[i];
        if (extraction.kind == kind && (kind == EXTRACT_CONSTANT || extraction.length <= 8) &&
            targets[extraction.target].narrow) {
            memmove(extractions + moved + 1, extractions + moved, (i - moved) * sizeof extraction);
            extractions[moved++] = extraction;
        }
    }
    return moved;
}

PlainExtractions put_plain_extractions_first(Extraction *extractions, size_t count,
                                             const Target *targets) {
    size_t constants = move_to_front(extractions, count, targets, EXTRACT_CONSTANT);
    size_t numbers =
        move_to_front(extractions + constants, count - constants, targets, EXTRACT_DIGITS);
    for (Extraction *extraction = extractions + constants;
         extraction < extractions + constants + numbers; extraction++) {
        extraction->length = (uint8_t)(64 - 8 * extraction->length);
    }
    return (PlainExtractions){(uint8_t)constants, (uint8_t)(constants + numbers)};
}
