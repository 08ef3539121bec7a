/* What a scanner remembers of the lines that it has read, from chunk to chunk.
 *
 * A pattern is a line with a WILDCARD for each digit that does not matter. Here ? stands for that:
 *
 *     line     2026-12-25 [3] MKL_VERBOSE DDOT(500,0x7ffd12ab34c0,1) 5.06us CNR:OFF Dyn:1\n
 *     prefix   ????-??-?? [3]
 *     call                    MKL_VERBOSE DDOT(500,0x????????????,1)        CNR:OFF Dyn:1\n
 *                             '--------------- head ----------------'      '---- tail ----'
 *
 * Invariant: all the lines that match a pattern would be read alike, but for their times. So patterns only save work.
 * No result depends on which of them a scanner has, and they can be dropped between any two chunks. */
#ifndef MKLTRACE_PATTERNS_H
#define MKLTRACE_PATTERNS_H

#include "search.h"

enum { WILDCARD = -128 }; /* all other bytes of a head are ASCII, so its sign tells it */
enum { MAX_PATTERN = 512, OUTLINE_BITS = 15 };

typedef enum {
    CALL_PATTERN,   /* a wildcard is one of 0-9 and a-f, and a time stands between head and tail */
    PREFIX_PATTERN, /* a wildcard is a decimal digit */
    TEXT_PATTERN,   /* a text as it is, which spares a form without patterns the lock of the shared texts */
} PatternKind;

/* The last two patterns that followed a given one, or had a given outline, the likelier first. */
typedef struct {
    struct Pattern *patterns[2];
} Recent;

/*           successors            last_call              number       chunk_number
 *  call     calls that followed   -                      its text's   -
 *  prefix   other prefixes        the latest behind it   its tag's    the chunk in which that number holds
 *  text     -                     -                      its own      -                                     */
typedef struct Pattern {
    Recent successors;
    struct Pattern *same_slot;
    struct Pattern *last_call; /* each rank has its own order of calls */
    uint32_t number, chunk_number;
    uint16_t kind, head_size, tail_size;
    char bytes[]; /* head and tail */
} Pattern;

/* A line's pattern before it is looked up or stored. */
typedef struct {
    PatternKind kind;
    Bytes bytes;
    size_t head_size;
} Sketch;

/* Starts as all zeros. */
typedef struct {
    char *memory;
    size_t used, refusals;
    Pattern **slots;    /* a hash table of all */
    Pattern *no_call;   /* what precedes the first call of every prefix */
    Recent *by_outline; /* calls, see outline.h */
} Patterns;

bool prepare_patterns(Patterns *patterns); /* before each chunk; no pointer to a pattern outlives this */
void release_patterns(Patterns *patterns);

Pattern *find_pattern(const Patterns *patterns, Sketch sketch);
Pattern *add_pattern(Patterns *patterns, Sketch sketch); /* NULL if there is no room */

static inline void note_recent(Recent *recent, Pattern *pattern)
{
    if (recent->patterns[0] != pattern) {
        recent->patterns[1] = recent->patterns[0];
        recent->patterns[0] = pattern;
    }
}

#endif
