/* Look up the pattern of a prefix, a call or a text, or else learn it. */
#ifndef MKLTRACE_LEARNING_H
#define MKLTRACE_LEARNING_H

#include "predict.h"
#include "sketch.h"

/* Returns the pattern of a prefix, or NULL if it can have none. */
static inline Pattern *pattern_of_prefix(Scanner *scanner, Bytes prefix)
{
    Pattern *last = scanner->prefix;
    size_t size = size_of(prefix);
    if (last && last->head_size == size && (!size || matches(prefix.start, last->bytes, size, DECIMAL_WILDCARDS)))
        return last;
    SketchMemory memory;
    Sketch sketch;
    if (!sketch_prefix(prefix, memory, &sketch))
        return NULL;
    Pattern *known = find_pattern(&scanner->patterns, sketch);
    return known ? known : add_pattern(&scanner->patterns, sketch);
}

/* Returns the id of a prefix's tag. Tags are numbered anew in each chunk, as their lines are taken. */
static inline int64_t tag_id_of(Scanner *scanner, Bytes prefix, Pattern *pattern)
{
    if (pattern && pattern->chunk_number == scanner->chunk_number)
        return pattern->number;
    char tag[MAX_PREFIX];
    bool has_rank = copy_but_for_ranks(prefix, tag, '0');
    int64_t id = checked(scanner, intern(&scanner->tags, (Bytes){tag, tag + (has_rank ? size_of(prefix) : 0)}));
    if (pattern) {
        pattern->chunk_number = scanner->chunk_number;
        pattern->number = (uint32_t)id;
    }
    return id;
}

typedef struct {
    int64_t number;   /* of the text; NONE if the line is not to be taken in this way */
    Pattern *pattern; /* NULL also if the text is new, or there is no room for patterns */
} Known;

static const Known UNKNOWN = {NONE, NULL};

static inline Known known_by(Pattern *pattern) { return (Known){pattern->number, pattern}; }

/* Number a text, and store its pattern if it has come before. Patterns for a million shapes that each come once would
 * fill the memory for nothing. */
static inline Known learn_text(Scanner *scanner, const Reading *reading, Sketch sketch)
{
    bool may_be_spliced = reading->form == ONE_CALL || reading->form == SPARSE_RECORD;
    if (may_be_spliced && needs_a_dialect(text_of(reading), &scanner->keywords))
        return UNKNOWN;
    bool is_new;
    int64_t number = checked(scanner, number_text(scanner->texts, text_of(reading), &is_new));
    if (number == NONE)
        return UNKNOWN;
    Pattern *pattern = is_new ? NULL : add_pattern(&scanner->patterns, sketch);
    if (pattern)
        pattern->number = (uint32_t)number;
    return (Known){number, pattern};
}

/* Look up or learn the text of a line of any form, once it has been read. */
static inline Known look_up_text(Scanner *scanner, const Reading *reading)
{
    Sketch sketch = {TEXT_PATTERN, text_of(reading), reading->size};
    Pattern *pattern = find_pattern(&scanner->patterns, sketch);
    return pattern ? known_by(pattern) : learn_text(scanner, reading, sketch);
}

/* Look up or learn a call of MKL's commonest form. Returns UNKNOWN if it is of a kind that gets no pattern. */
static inline Known look_up_call(Scanner *scanner, const Line *line, int64_t *time_ns)
{
    SketchMemory memory;
    Sketch sketch;
    if (!sketch_call((Bytes){line->keyword, line->end}, memory, &sketch, time_ns))
        return UNKNOWN;
    Pattern *pattern = find_pattern(&scanner->patterns, sketch);
    if (pattern)
        return known_by(pattern);

    Reading reading;
    if (has_a_long_number(sketch) || !read_mkl(line, &reading) || may_hold_a_stamp(reading.rest, line->end))
        return UNKNOWN;
    return learn_text(scanner, &reading, sketch);
}

#endif
