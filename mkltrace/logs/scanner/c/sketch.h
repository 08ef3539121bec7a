/* Make a sketch of a line: its pattern, before it is looked up or stored.
 * A wildcard may stand only for a digit that the forms would drop. */
#ifndef MKLTRACE_SKETCH_H
#define MKLTRACE_SKETCH_H

#include "forms/forms.h"
#include "numbers.h"
#include "patterns.h"

typedef char SketchMemory[MAX_PATTERN + PADDING];

static inline bool is_ascii(Bytes bytes)
{
    for (const char *p = bytes.start; p < bytes.end; p += WIDTH)
        if (bits_of(load(p)))
            return p + __builtin_ctz(bits_of(load(p))) >= bytes.end;
    return true;
}

static inline char *put_wildcards(char *out, size_t count)
{
    for (size_t i = 0; i < count; i += WIDTH)
        memset(out + i, WILDCARD, WIDTH);
    return out + count;
}

/* Write the pattern's head, which goes up to the first ") ". Returns where the time starts, or NULL. */
static inline const char *sketch_head(Bytes call, char *out)
{
    /* All that follows the descriptor of an FFT is dropped, and none of the descriptor may be. */
    bool is_fft = starts_with(call.start, call.end, "MKL_VERBOSE FFT(");
    const char *options = is_fft ? find_either(call.start, call.end, ',', ')') : NULL;

    for (const char *p = call.start;;) {
        const char *stop = find_either(p, call.end, 'x', ')');
        if (stop == call.end)
            return NULL;
        if (starts_with(stop, call.end, ") ")) {
            copy(out, p, stop + 2);
            return stop + 2;
        }
        out = copy(out, p, stop + 1);
        p = stop + 1;
        bool starts_dropped_digits = is_fft ? stop > options && ends_with(options, p, "0x") : is_x_of_a_pointer(stop);
        if (starts_dropped_digits) {
            p = skip_hex(p);
            out = put_wildcards(out, (size_t)(p - (stop + 1)));
        }
    }
}

/* Sketch a call, given from MKL_VERBOSE to the end of its line. Returns false if it can have no pattern. */
static inline bool sketch_call(Bytes call, SketchMemory memory, Sketch *sketch, int64_t *time_ns)
{
    if (size_of(call) >= MAX_PATTERN || *call.end != '\n' || !is_ascii(call))
        return false;
    const char *time = sketch_head(call, memory);
    const char *tail = time ? read_time(time, time_ns) : NULL;
    if (!tail || !starts_with(tail, call.end, " CNR:"))
        return false;
    size_t head_size = (size_t)(time - call.start);
    *sketch = (Sketch){CALL_PATTERN, {memory, copy(memory + head_size, tail, call.end + 1)}, head_size};
    return true;
}

/* Whether eight hexadecimal digits in a row remain in the head. Such junk strides, and the pointers of Windows, would
 * give each line a pattern of its own. */
static inline bool has_a_long_number(Sketch sketch)
{
    uint64_t digits = 0; /* a bit for each byte of this vector, below them those of the one before */
    for (size_t at = 0; at < sketch.head_size; at += WIDTH) {
        uint64_t in_the_head = sketch.head_size - at < WIDTH ? (1u << (sketch.head_size - at)) - 1 : UINT32_MAX;
        digits = digits >> WIDTH | (bits_of(hex_digits(load(sketch.bytes.start + at))) & in_the_head) << WIDTH;
        uint64_t twos = digits & digits >> 1, fours = twos & twos >> 2, eights = fours & fours >> 4;
        if (eights)
            return true;
    }
    return false;
}

/* Whether the text after a call has a digit. A time stamp there, as in a container's JSON, would give each line a
 * pattern of its own. */
static inline bool may_hold_a_stamp(const char *p, const char *end)
{
    while (p < end && !is_digit(*p))
        p++;
    return p < end;
}

_Static_assert((int)MAX_PREFIX <= (int)MAX_PATTERN, "a prefix must fit a sketch");

static inline bool sketch_prefix(Bytes prefix, SketchMemory memory, Sketch *sketch)
{
    if (!is_ascii(prefix))
        return false;
    copy_but_for_ranks(prefix, memory, WILDCARD);
    *sketch = (Sketch){PREFIX_PATTERN, {memory, memory + size_of(prefix)}, size_of(prefix)};
    return true;
}

#endif
