#include "patterns.h"

#include "interner.h"

/* Memory is reserved at once, but only what is written counts. It holds some 200,000 patterns. */
enum { MEMORY_SIZE = 32 << 20, SLOT_COUNT = 1 << 16 };

/* A full table keeps what it has, so a log that cycles through more lines than fit slows only by that share.
 * But a program may also have moved on for good. */
enum { REFUSALS_BEFORE_A_NEW_START = 1 << 22 };

bool prepare_patterns(Patterns *patterns)
{
    if (patterns->refusals > REFUSALS_BEFORE_A_NEW_START)
        release_patterns(patterns);
    if (patterns->memory)
        return true;

    patterns->memory = malloc(MEMORY_SIZE + PADDING);
    patterns->slots = calloc(SLOT_COUNT, sizeof *patterns->slots);
    patterns->by_outline = calloc(1 << OUTLINE_BITS, sizeof *patterns->by_outline);
    if (!patterns->memory || !patterns->slots || !patterns->by_outline) {
        release_patterns(patterns);
        return false;
    }
    const char *nothing = "";
    patterns->no_call = add_pattern(patterns, (Sketch){CALL_PATTERN, {nothing, nothing}, 0});
    return true;
}

void release_patterns(Patterns *patterns)
{
    free(patterns->memory);
    free(patterns->slots);
    free(patterns->by_outline);
    *patterns = (Patterns){0};
}

static Pattern **slot_for(const Patterns *patterns, Sketch sketch)
{
    return &patterns->slots[hash_of(sketch.bytes) % SLOT_COUNT];
}

Pattern *find_pattern(const Patterns *patterns, Sketch sketch)
{
    size_t size = size_of(sketch.bytes);
    for (Pattern *pattern = *slot_for(patterns, sketch); pattern; pattern = pattern->same_slot) {
        bool has_its_sizes = pattern->head_size == sketch.head_size && pattern->tail_size == size - sketch.head_size;
        if (has_its_sizes && pattern->kind == sketch.kind && !memcmp(pattern->bytes, sketch.bytes.start, size))
            return pattern;
    }
    return NULL;
}

Pattern *add_pattern(Patterns *patterns, Sketch sketch)
{
    size_t size = size_of(sketch.bytes), alignment = _Alignof(Pattern);
    size_t needed = (sizeof(Pattern) + size + alignment - 1) / alignment * alignment;
    if (patterns->used + needed > MEMORY_SIZE) {
        patterns->refusals++;
        return NULL;
    }
    Pattern *pattern = (Pattern *)(patterns->memory + patterns->used), **slot = slot_for(patterns, sketch);
    patterns->used += needed;
    *pattern = (Pattern){
        .same_slot = *slot,
        .last_call = patterns->no_call,
        .kind = sketch.kind,
        .head_size = (uint16_t)sketch.head_size,
        .tail_size = (uint16_t)(size - sketch.head_size),
    };
    memcpy(pattern->bytes, sketch.bytes.start, size);
    return *slot = pattern;
}
