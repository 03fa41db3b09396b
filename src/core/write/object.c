/* Key-value pairs as a JSON object whose values are strings, with the text that they had. */
#include "lutra/fields.h"
#include "lutra/simd.h"
#include "render.h"

static inline Text renamed(const Part *part, Text key) {
    for (size_t i = 0; i + 1 < part->rename_count; i += 2) {
        if (part->renames[i].length == key.length &&
            !memcmp(part->renames[i].data, key.data, key.length)) {
            return part->renames[i + 1];
        }
    }
    return key;
}

/* A value that went out as it came in, and where it is in each. */
typedef struct {
    uint16_t from, to, length;
} Copied;

/* What was last written for a signature. Its other texts need only their values put in. */
typedef struct {
    size_t stamp, length, count;
    Copied values[PAIR_SIGNATURE_CUTS];
    char text[2 * PAIR_SIGNATURE_BYTES + TEXT_PADDING];
} Model;

/* Notes the values in `model`, and tells whether that can serve. */
static bool write_pairs(Buffer *buffer, Text text, const Part *part, Model *model) {
    Buffer scratch = {0};
    Pair pair;
    size_t start = buffer->length;
    size_t done = 0;
    bool serves = true;
    model->count = 0;
    buffer_add_byte(buffer, '{');
    for (Text rest = pairs_in(part->syntax, text); next_pair(part->syntax, &rest, &pair);) {
        buffer_add(buffer, buffer->length > start + 1 ? TEXT(", ") : TEXT(""));
        write_escaped(buffer, renamed(part, pair.key), ESCAPE_JSON);
        buffer_add(buffer, TEXT(": "));
        Text value = unquoted(part->syntax, pair.value, &scratch);
        size_t to = buffer->length + 1 - start;
        write_escaped(buffer, value, ESCAPE_JSON);
        serves = serves && !scratch.data && model->count < PAIR_SIGNATURE_CUTS &&
                 value.length <= TEXT_PADDING && to - done <= TEXT_PADDING &&
                 buffer->length - start == to + value.length + 1;
        if (serves) {
            model->values[model->count++] =
                (Copied){(uint16_t)(value.data - text.data), (uint16_t)to, (uint16_t)value.length};
        }
        done = to + value.length;
    }
    buffer_add_byte(buffer, '}');
    buffer_free(&scratch);
    model->length = buffer->length - start;
    return serves && model->length + TEXT_PADDING <= sizeof model->text;
}

/* Each copy is of a fixed size, and the next one overwrites what is too much. */
static inline void write_like(Buffer *buffer, Text text, const Model *model) {
    char *out = copy_blocks(buffer_room(buffer, sizeof model->text), model->text, TEXT_PADDING);
    for (const Copied *value = model->values; value < model->values + model->count; value++) {
        size_t stop = (size_t)value->to + value->length;
        copy_blocks(out + value->to, text.data + value->from, TEXT_PADDING);
        copy_blocks(out + stop, model->text + stop, TEXT_PADDING);
    }
    buffer->length += model->length;
}

VECTORISED_PUBLIC void write_object(Buffer *buffer, Text text, const Part *part) {
    static _Thread_local Model models[1 << PAIR_SIGNATURE_SLOT_BITS];
    const PairSignature *signature = signature_of_pairs(part->syntax, text);
    if (!signature) {
        write_pairs(buffer, text, part, &(Model){0});
        return;
    }
    Model *model = &models[signature->slot];
    if (model->stamp == signature->stamp) {
        write_like(buffer, text, model);
    } else if (write_pairs(buffer, text, part, model)) {
        memcpy(model->text, buffer->data + buffer->length - model->length, model->length);
        model->stamp = signature->stamp;
    }
}
