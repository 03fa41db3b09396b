/* One locked hash table, with a small cache of recent answers on each thread. */
#include "lutra/symbol.h"

#include <pthread.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "lutra/memory.h"

enum {
    PAGE_BITS = 16, /* texts are listed in pages that never move, so reading needs no lock */
    PAGE_SIZE = 1 << PAGE_BITS,
    STORE_SIZE = 1 << 16,
    CACHE_BITS = 11,
    KEY_WORDS = 3,
    KEY_BYTES = 8 * KEY_WORDS,
};

typedef struct {
    uint32_t hash;
    Symbol symbol; /* 0 in a free slot */
} Slot;

static Text *pages[1 << (31 - PAGE_BITS)];

static struct {
    pthread_mutex_t lock;
    Slot *slots;
    size_t capacity; /* a power of two */
    Symbol last;
    char *store; /* room for the next texts */
    size_t store_left;
} symbols = {.lock = PTHREAD_MUTEX_INITIALIZER};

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

static Text store(Text text) {
    if (symbols.store_left < text.length + TEXT_PADDING) {
        symbols.store_left = text.length + STORE_SIZE;
        symbols.store = memory_zeroed(symbols.store_left, 1);
    }
    /* Readers load words past a text's end, so the next text must not be written there. */
    Text stored = {memcpy(symbols.store, text.data, text.length), text.length};
    symbols.store += text.length + TEXT_PADDING;
    symbols.store_left -= text.length + TEXT_PADDING;
    return stored;
}

static Symbol add(Text text) {
    Symbol symbol = ++symbols.last;
    Text **page = &pages[symbol >> PAGE_BITS];
    if (!*page) {
        *page = memory_alloc(PAGE_SIZE, sizeof(Text));
    }
    (*page)[symbol & (PAGE_SIZE - 1)] = store(text);
    return symbol;
}

static void grow(void) {
    size_t capacity = symbols.capacity ? 2 * symbols.capacity : 1024;
    Slot *slots = memory_zeroed(capacity, sizeof(Slot));
    for (size_t i = 0; i < symbols.capacity; i++) {
        Slot slot = symbols.slots[i];
        size_t at = slot.hash & (capacity - 1);
        while (slot.symbol && slots[at].symbol) {
            at = (at + 1) & (capacity - 1);
        }
        if (slot.symbol) {
            slots[at] = slot;
        }
    }
    memory_free(symbols.slots);
    symbols.slots = slots;
    symbols.capacity = capacity;
}

static Slot *find(Text text, uint32_t hash) {
    for (size_t at = hash;; at++) {
        Slot *slot = &symbols.slots[at & (symbols.capacity - 1)];
        if (!slot->symbol ||
            (slot->hash == hash && text_compare(symbol_text(slot->symbol), text) == 0)) {
            return slot;
        }
    }
}

Symbol symbol_intern(Text text) {
    uint32_t hash = (uint32_t)XXH3_64bits(text.data, text.length);
    pthread_mutex_lock(&symbols.lock);
    if (2 * (size_t)symbols.last >= symbols.capacity) {
        grow();
    }
    Slot *slot = find(text, hash);
    if (!slot->symbol) {
        *slot = (Slot){hash, add(text)};
    }
    Symbol symbol = slot->symbol;
    pthread_mutex_unlock(&symbols.lock);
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
