/* A hash table in shards that each have a lock, with a small cache of recent answers on each
 * thread. */
#include "lutra/symbol.h"

#include <pthread.h>
#include <stdatomic.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "lutra/list.h"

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

/* Texts lie in stores, each of which starts with the address of the one before. */
typedef struct {
    void *latest;
    char *room; /* for the next texts */
    size_t left;
} Stores;

typedef struct {
    _Alignas(64) pthread_mutex_t lock; /* all zeros is an unlocked one */
    Slot *slots;
    size_t count, capacity; /* the latter a power of two */
    Stores stores;
    size_t bytes;          /* of its texts, with their padding */
    LIST_OF(Symbol) spare; /* numbers that a sweep has freed */
} Shard;

static Shard shards[1 << SHARD_BITS];
static Text *_Atomic pages[1 << (31 - PAGE_BITS)];
static _Atomic Symbol last_symbol;

enum { MARKED = 1, KEPT = 2 };
static LIST_OF(uint8_t) fates; /* by symbol */
static Stores kept_stores;
uint32_t symbol_sweeps;

/* The key of a short text is the text itself, and that of a long one its hash. */
typedef struct {
    uint64_t key[KEY_WORDS];
    uint32_t length;
    Symbol symbol;
} Recent;

static _Thread_local Recent recent[1 << CACHE_BITS];
static _Thread_local uint32_t sweeps_seen;

static inline Text *text_of(Symbol symbol) {
    /* With a second subscript, GCC would read the page's address as if it were not atomic. */
    Text *page = atomic_load(&pages[symbol >> PAGE_BITS]);
    return &page[symbol & (PAGE_SIZE - 1)];
}

Text symbol_text(Symbol symbol) {
    return *text_of(symbol);
}

/* `spare` is how much more a new store gets. */
static Text store(Stores *stores, Text text, size_t spare) {
    if (!stores->room || stores->left < text.length + TEXT_PADDING) {
        stores->left = text.length + STORE_SIZE + spare;
        void **made = memory_zeroed(sizeof(void *) + stores->left, 1);
        *made = stores->latest;
        stores->latest = made;
        stores->room = (char *)(made + 1);
    }
    /* Readers load words past a text's end, so the next text must not be written there. */
    Text stored = {memcpy(stores->room, text.data, text.length), text.length};
    stores->room += text.length + TEXT_PADDING;
    stores->left -= text.length + TEXT_PADDING;
    return stored;
}

/* Larger stores come under the budget, and a small run should not pay for them. */
static Text store_in_shard(Shard *shard, Text text) {
    shard->bytes += text.length + TEXT_PADDING;
    return store(&shard->stores, text, 8 * shard->count);
}

static Symbol add(Shard *shard, Text text) {
    Symbol symbol = shard->spare.count ? shard->spare.items[--shard->spare.count] : ++last_symbol;
    Text *_Atomic *page = &pages[symbol >> PAGE_BITS];
    if (!*page) {
        Text *made = memory_alloc(PAGE_SIZE, sizeof(Text));
        if (!atomic_compare_exchange_strong(page, &(Text *){NULL}, made)) {
            memory_free(made);
        }
    }
    *text_of(symbol) = store_in_shard(shard, text);
    shard->count++;
    return symbol;
}

static void rehash(Shard *shard, size_t capacity) {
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
        rehash(shard, shard->capacity ? 2 * shard->capacity : 128);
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
    if (__builtin_expect(sweeps_seen != symbol_sweeps, 0)) {
        memset(recent, 0, sizeof recent);
        sweeps_seen = symbol_sweeps;
    }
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

static uint8_t *fate_of(Symbol symbol) {
    size_t count = (size_t)last_symbol + 1;
    if (fates.count < count) {
        LIST_RESERVE(&fates, count - fates.count);
        memset(fates.items + fates.count, 0, count - fates.count);
        fates.count = count;
    }
    return &fates.items[symbol];
}

Symbol symbol_keep(Text text) {
    Symbol symbol = symbol_intern(text);
    if (!(*fate_of(symbol) & KEPT)) {
        *fate_of(symbol) |= KEPT;
        *text_of(symbol) = store(&kept_stores, text, 0);
    }
    return symbol;
}

size_t symbol_bytes(void) {
    size_t bytes = 0;
    for (const Shard *shard = shards; shard < shards + (1 << SHARD_BITS); shard++) {
        bytes += shard->bytes + shard->count * (sizeof(Text) + 2 * sizeof(Slot));
    }
    return bytes;
}

void symbol_mark(int64_t cell) {
    if (cell > 0 && cell <= last_symbol) {
        *fate_of((Symbol)cell) |= MARKED;
    }
}

/* The texts that stay move to new stores, so that the old ones can go whole. */
static void sweep_shard(Shard *shard) {
    void *old = shard->stores.latest;
    shard->stores = (Stores){0};
    shard->bytes = 0;
    for (Slot *slot = shard->slots; slot < shard->slots + shard->capacity; slot++) {
        uint8_t *fate = fate_of(slot->symbol);
        if (slot->symbol && !*fate) {
            LIST_ADD(&shard->spare, slot->symbol);
            slot->symbol = 0;
            shard->count--;
        } else if (*fate == MARKED) {
            *text_of(slot->symbol) = store_in_shard(shard, symbol_text(slot->symbol));
        }
        *fate &= KEPT;
    }
    rehash(shard, shard->capacity);
    while (old) {
        void *older = *(void **)old;
        memory_free(old);
        old = older;
    }
}

void symbol_sweep(void) {
    for (Shard *shard = shards; shard < shards + (1 << SHARD_BITS); shard++) {
        if (shard->capacity > 0) {
            sweep_shard(shard);
        }
    }
    symbol_sweeps++;
}
