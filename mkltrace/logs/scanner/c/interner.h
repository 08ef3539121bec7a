/* Numbers byte strings from 0, in the order of their first appearance. */
#ifndef MKLTRACE_INTERNER_H
#define MKLTRACE_INTERNER_H

#include "search.h"

typedef struct {
    uint32_t hash;
    uint32_t number_plus_one; /* 0 where the slot is free */
} InternerSlot;

/* Starts as all zeros. */
typedef struct {
    Buffer bytes;        /* all strings, one after another */
    Buffer ends;         /* size_t: where each ends in `bytes` */
    InternerSlot *slots; /* open addressing; never more than half full */
    size_t slot_count;
} Interner;

static inline size_t interned_count(const Interner *interner) { return interner->ends.size / sizeof(size_t); }

/* These two need no padding. */
uint64_t hash_of(Bytes string);
int64_t intern(Interner *interner, Bytes string); /* NONE when memory runs out */

Bytes interned(const Interner *interner, size_t number); /* valid until the next `intern` */
void clear_interner(Interner *interner);

#endif
