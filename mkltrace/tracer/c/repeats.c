#include "repeats.h"

enum { GLANCE_BITS = 15, BUCKET_BITS = 17, BUCKET_SIZE = 8 }; /* 256 kB and 8 MB, as far as they are touched */
enum { ACQUAINTANCE_MASK = 3 };

typedef _Atomic uint64_t Bucket[BUCKET_SIZE];

static _Atomic uint64_t glances[1 << GLANCE_BITS];

Acquaintance recall_glance(uint64_t hash)
{
    uint64_t entry = atomic_load_explicit(&glances[hash >> (64 - GLANCE_BITS)], memory_order_relaxed);
    return (entry ^ hash) > ACQUAINTANCE_MASK ? NEVER_SEEN : entry & ACQUAINTANCE_MASK;
}

void remember_glance(uint64_t hash, Acquaintance acquaintance)
{
    uint64_t entry = (hash & ~(uint64_t)ACQUAINTANCE_MASK) | acquaintance;
    atomic_store_explicit(&glances[hash >> (64 - GLANCE_BITS)], entry, memory_order_relaxed);
}

/* They are mapped on first use, as most processes that load the tracer make no call. */
static Bucket *buckets(void)
{
    static Bucket *_Atomic all;
    size_t size = sizeof(Bucket) << BUCKET_BITS;
    Bucket *known = all, *made = known ? NULL : allocate(size);
    if (!made)
        return known;
    madvise(made, size, MADV_NOHUGEPAGE); /* to clear those would cost a short program more than its budget */
    if (!atomic_compare_exchange_strong(&all, &known, made))
        munmap(made, size);
    return all;
}

Acquaintance recall_inputs(uint64_t hash)
{
    Bucket *all = buckets();
    if (!all)
        return MAYBE_FORGOTTEN;
    _Atomic uint64_t *bucket = all[hash >> (64 - BUCKET_BITS)];
    for (size_t i = 0; i < BUCKET_SIZE; i++) {
        uint64_t entry = 0;
        if (atomic_compare_exchange_strong(&bucket[i], &entry, hash | 1))
            return NEVER_SEEN;
        if (entry == (hash | 1))
            return SEEN_WHOLE;
    }
    atomic_store_explicit(&bucket[hash / 2 % BUCKET_SIZE], hash | 1, memory_order_relaxed);
    return MAYBE_FORGOTTEN;
}
