/* What was seen of a call's operands. model/sight.py says what it means, and sights.py reads it. */
#ifndef MKLTRACE_SIGHT_H
#define MKLTRACE_SIGHT_H

#include "scan.h"
#include "text.h"

typedef enum { REPEATED = 1, IDENTITY = 2, STRUCTURED = 4, REAL = 8, SUBNORMAL = 16, STACKABLE = 32 } Trait;
typedef enum { NO_FORM, DIAGONAL, BANDED, TRIANGULAR, SPARSE } Form;
typedef enum { NO_PASSAGE, RECEIVED, MADE, RETURNED } Passage;

typedef struct {
    union {
        struct {
            bool is_whole;
            uint8_t proven, suspected, refuted; /* flags of Trait */
            uint8_t form, passage;
            bool is_nan, is_surely_first;
        };
        uint64_t word; /* all of those */
    };
    bool has_share;
    int32_t nonzero_ppm, below, above;
    const char *structured_operand, *non_finite_operand;
} Sight;

static inline bool is_blank(const Sight *sight)
{
    return !(sight->is_whole | sight->proven | sight->suspected | sight->passage);
}

static inline uint64_t key_of_sight(const Sight *sight)
{
    _Static_assert(offsetof(Sight, has_share) == sizeof sight->word, "the fields before it fill a word");
    uint64_t key = sight->word;
    if (USUALLY(!sight->has_share && !sight->passage))
        return key;
    key = mix(mix(0, key), (uint64_t)sight->nonzero_ppm);
    key = mix(key, (uint64_t)sight->below << 32 | (uint64_t)sight->above);
    return mix(mix(key, (uintptr_t)sight->structured_operand), (uintptr_t)sight->non_finite_operand);
}

void add_sight(Text *line, const Sight *sight);

/* Each takes a summary for every input. They know all traits but REPEATED and STACKABLE, which need other calls. */
unsigned traits_at_a_glance(const Operands *operands, const Summary *summaries);
void prove_traits(Sight *sight, const Operands *operands, const Summary *summaries);

/* Whether its values are numbers that the call computes with. */
static inline bool is_data(const Operand *operand)
{
    return (operand->flags & (IS_INPUT | IS_SETTING)) == IS_INPUT;
}

#endif
