/* A hash table in shards that each have a lock, with a small cache of recent answers on each
 * thread. */
#include "lutra/symbol.h"

#include <pthread.h>
#include <stdatomic.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "lutra/memory.h"

enum {
    PAGE_BITS = 16, /* texts are listed in pages that never move, so reading needs no lock */
    PAGE_SIZE = 1 << PAGE_BITS,
    STORE_SIZE = 1 << 13,
    SHARD_BITS = 4,
    CACHE_BITS = 11,
    KEY_WORDS = 3,
    KEY_BYTES = 8 * KEY_WORDS,
};

typedef struct {
    uint32_t hash;
    Symbol symbol; /* 0 in a free slot */
} Slot;

typedef struct {
    _Alignas(64) pthread_mutex_t lock; /* all zeros is an unlocked one */
    Slot *slots;
    size_t count, capacity; /* the latter a power of two */
    char *store;            /* room for the next texts */
    size_t store_left;
} Shard;

static Shard shards[1 << SHARD_BITS];
static Text *_Atomic pages[1 << (31 - PAGE_BITS)];
static _Atomic Symbol last_symbol;

/* The key of a short text is the text itself, and that of a long one its hash. */
typedef struct {
    uint64_t key[KEY_WORDS];
    uint32_t length;
    Symbol symbol;
} Recent;

static _Thread_local Recent recent[1 << CACHE_BITS];

Text symbol_text(Symbol symbol) {
    return pages[symbol >> PAGE_BITS][symbol & (PAGE_SIZE - 1)];
}

static Text store(Shard *shard, Text text) {
    if (shard->store_left < text.length + TEXT_PADDING) {
        /* Larger pieces come under the budget, and a small run should not pay for them. */
        shard->store_left = text.length + STORE_SIZE + 8 * shard->count;
        shard->store = memory_zeroed(shard->store_left, 1);
    }
    /* Readers load words past a text's end, so the next text must not be written there. */
    Text stored = {memcpy(shard->store, text.data, text.length), text.length};
    shard->store += text.length + TEXT_PADDING;
    shard->store_left -= text.length + TEXT_PADDING;
    return stored;
}

static Symbol add(Shard *shard, Text text) {
    Symbol symbol = ++last_symbol;
    Text *_Atomic *page = &pages[symbol >> PAGE_BITS];
    if (!*page) {
        Text *made = memory_alloc(PAGE_SIZE, sizeof(Text));
        if (!atomic_compare_exchange_strong(page, &(Text *){NULL}, made)) {
            memory_free(made);
        }
    }
    (*page)[symbol & (PAGE_SIZE - 1)] = store(shard, text);
    shard->count++;
    return symbol;
}

static void grow(Shard *shard) {
    size_t capacity = shard->capacity ? 2 * shard->capacity : 128;
    Slot *slots = memory_zeroed(capacity, sizeof(Slot));
    for (size_t i = 0; i < shard->capacity; i++) {
        Slot slot = shard->slots[i];
        size_t at = slot.hash & (capacity - 1);
        while (slot.symbol && slots[at].symbol) {
            at = (at + 1) & (capacity - 1);
        }
        if (slot.symbol) {
            slots[at] = slot;
        }
    }
    memory_free(shard->slots);
    shard->slots = slots;
    shard->capacity = capacity;
}

static Slot *find(const Shard *shard, Text text, uint32_t hash) {
    for (size_t at = hash;; at++) {
        Slot *slot = &shard->slots[at & (shard->capacity - 1)];
        if (!slot->symbol ||
            (slot->hash == hash && text_compare(symbol_text(slot->symbol), text) == 0)) {
            return slot;
        }
    }
}

Symbol symbol_intern(Text text) {
    uint64_t hash = XXH3_64bits(text.data, text.length);
    Shard *shard = &shards[hash >> (64 - SHARD_BITS)];
    pthread_mutex_lock(&shard->lock);
    if (2 * shard->count >= shard->capacity) {
        grow(shard);
    }
    Slot *slot = find(shard, text, (uint32_t)hash);
    if (!slot->symbol) {
        *slot = (Slot){(uint32_t)hash, add(shard, text)};
    }
    Symbol symbol = slot->symbol;
    pthread_mutex_unlock(&shard->lock);
    return symbol;
}

static Symbol intern_long(Text text) {
    uint64_t hash = XXH3_64bits(text.data, text.length);
    Recent *entry = &recent[hash >> (64 - CACHE_BITS)];
    if (!entry->symbol || entry->key[0] != hash ||
        text_compare(symbol_text(entry->symbol), text) != 0) {
        *entry = (Recent){{hash}, KEY_BYTES + 1, symbol_intern(text)};
    }
    return entry->symbol;
}

Symbol symbol_intern_padded(Text text) {
    /* Read from the right place, this is `length` bytes of ones and then zeros. */
    static const uint64_t ones_then_zeros[2 * KEY_WORDS] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    if (text.length > KEY_BYTES) {
        return intern_long(text);
    }
    uint64_t key[KEY_WORDS];
    for (size_t i = 0; i < KEY_WORDS; i++) {
        uint64_t mask;
        memcpy(&key[i], text.data + 8 * i, 8);
        memcpy(&mask, (const char *)ones_then_zeros + KEY_BYTES - text.length + 8 * i, 8);
        key[i] &= mask;
    }
    uint64_t hash = key[0] * XXH_PRIME64_1 + key[1] * XXH_PRIME64_2 + key[2] * XXH_PRIME64_3;
    Recent *entry = &recent[hash >> (64 - CACHE_BITS)];
    uint64_t difference = (entry->key[0] ^ key[0]) | (entry->key[1] ^ key[1]) |
                          (entry->key[2] ^ key[2]) | (entry->length ^ text.length);
    if (difference || !entry->symbol) {
        *entry = (Recent){{key[0], key[1], key[2]}, (uint32_t)text.length, symbol_intern(text)};
    }
    return entry->symbol;
}
