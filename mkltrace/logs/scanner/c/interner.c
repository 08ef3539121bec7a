#include "interner.h"

enum { FIRST_SLOT_COUNT = 64 };

static uint64_t mix(const char *sixteen_bytes, uint64_t key)
{
    uint64_t words[2];
    memcpy(words, sixteen_bytes, sizeof words);
    uint128 product = (uint128)(words[0] ^ key) * (words[1] ^ 0xE7037ED1A0B428DBu);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* The hash is a sum, so that its multiplications need not wait for each other. */
uint64_t hash_of(Bytes string)
{
    size_t size = size_of(string);
    uint64_t hash = size, key = 0x9E3779B97F4A7C15u;
    if (size < 16) {
        char padded[16] = {0};
        for (size_t i = 0; i < size; i++)
            padded[i] = string.start[i];
        return hash + mix(padded, key);
    }
    for (size_t i = 0; i + 16 < size; i += 16, key += 0xA0761D6478BD642Fu)
        hash += mix(string.start + i, key);
    return hash + mix(string.end - 16, key);
}

Bytes interned(const Interner *interner, size_t number)
{
    const size_t *ends = (const size_t *)interner->ends.data;
    const char *bytes = interner->bytes.data ? interner->bytes.data : "";
    return (Bytes){bytes + (number ? ends[number - 1] : 0), bytes + ends[number]};
}

static bool holds(const Interner *interner, InternerSlot slot, Bytes string)
{
    Bytes known = interned(interner, slot.number_plus_one - 1);
    return size_of(known) == size_of(string) && !memcmp(known.start, string.start, size_of(string));
}

static bool grow(Interner *interner)
{
    size_t count = interner->slot_count ? 2 * interner->slot_count : FIRST_SLOT_COUNT;
    InternerSlot *slots = count <= UINT32_MAX ? calloc(count, sizeof *slots) : NULL;
    if (!slots)
        return false;
    for (size_t old = 0; old < interner->slot_count; old++) {
        InternerSlot slot = interner->slots[old];
        if (!slot.number_plus_one)
            continue;
        size_t i = slot.hash & (count - 1);
        while (slots[i].number_plus_one)
            i = (i + 1) & (count - 1);
        slots[i] = slot;
    }
    free(interner->slots);
    interner->slots = slots;
    interner->slot_count = count;
    return true;
}

int64_t intern(Interner *interner, Bytes string)
{
    size_t count = interned_count(interner);
    if (2 * count >= interner->slot_count && !grow(interner))
        return NONE;

    uint32_t hash = (uint32_t)hash_of(string);
    size_t mask = interner->slot_count - 1, i = hash & mask;
    for (; interner->slots[i].number_plus_one; i = (i + 1) & mask)
        if (interner->slots[i].hash == hash && holds(interner, interner->slots[i], string))
            return interner->slots[i].number_plus_one - 1;

    size_t end = interner->bytes.size + size_of(string);
    if (!reserve(&interner->ends, sizeof end) || !append(&interner->bytes, string.start, size_of(string)))
        return NONE;
    append(&interner->ends, &end, sizeof end);
    interner->slots[i] = (InternerSlot){hash, (uint32_t)count + 1};
    return (int64_t)count;
}

void clear_interner(Interner *interner)
{
    free(interner->bytes.data);
    free(interner->ends.data);
    free(interner->slots);
    *interner = (Interner){0};
}
