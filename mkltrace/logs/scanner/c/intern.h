/* Numbers the distinct texts of one chunk, in the order of their first appearance. */
#ifndef MKLTRACE_INTERN_H
#define MKLTRACE_INTERN_H

#include "search.h"

typedef struct {
    size_t offset, size;
    uint64_t hash;
} Text;

typedef struct {
    Buffer bytes;    /* all texts, each followed by WIDTH zeros */
    Buffer texts;    /* Text, by id */
    uint32_t *slots; /* open addressing: id + 1, or 0 where free */
    size_t slot_count;
} Interner;

static inline size_t text_count(const Interner *interner) { return interner->texts.size / sizeof(Text); }

static inline const Text *text_at(const Interner *interner, size_t id)
{
    return (const Text *)interner->texts.data + id;
}

static inline bool is_text(const Interner *interner, size_t id, const char *text, size_t size)
{
    const Text *known = text_at(interner, id);
    return known->size == size && (!size || !memcmp(interner->bytes.data + known->offset, text, size));
}

/* Here and below, `text` is followed by WIDTH zeros, so that it can be read in whole words. */
static inline uint64_t hash_text(const char *text, size_t size)
{
    uint64_t hash = size, key = 0x9E3779B97F4A7C15u, words[2];
    for (size_t i = 0; i < size; i += sizeof words, key += 0xA0761D6478BD642Fu) {
        memcpy(words, text + i, sizeof words);
        uint128 product = (uint128)(words[0] ^ key) * (words[1] ^ 0xE7037ED1A0B428DBu);
        hash += (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    return hash;
}

/* The id of the text, or -1. */
static inline int64_t look_up(const Interner *interner, const char *text, size_t size, uint64_t hash)
{
    if (!interner->slots)
        return -1;
    for (size_t i = hash;; i++) {
        uint32_t slot = interner->slots[i & (interner->slot_count - 1)];
        if (!slot)
            return -1;
        if (text_at(interner, slot - 1)->hash == hash && is_text(interner, slot - 1, text, size))
            return slot - 1;
    }
}

static inline void place(Interner *interner, size_t id)
{
    size_t i = text_at(interner, id)->hash, mask = interner->slot_count - 1;
    while (interner->slots[i & mask])
        i++;
    interner->slots[i & mask] = (uint32_t)id + 1;
}

/* The id given to a new text, or -1 when memory runs out. */
static inline int64_t insert(Interner *interner, const char *text, size_t size, uint64_t hash)
{
    size_t id = text_count(interner);
    if (4 * id >= interner->slot_count) {
        free(interner->slots);
        interner->slot_count = id ? 4 * interner->slot_count : 1024;
        if (!(interner->slots = calloc(interner->slot_count, sizeof *interner->slots)))
            return -1;
        for (size_t known = 0; known < id; known++)
            place(interner, known);
    }
    Text entry = {interner->bytes.size, size, hash};
    if (!append(&interner->bytes, text, size + WIDTH) || !append(&interner->texts, &entry, sizeof entry))
        return -1;
    place(interner, id);
    return (int64_t)id;
}

static inline void release(Interner *interner)
{
    free(interner->bytes.data);
    free(interner->texts.data);
    free(interner->slots);
}

#endif
