/* Tell floating-point numbers apart by their bits, so that no floating-point flag changes. */
#ifndef MKLTRACE_NUMBERS_H
#define MKLTRACE_NUMBERS_H

#include "operands.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define HASH_STEP UINT64_C(0x9E3779B97F4A7C15)

/* The bits of the numbers in one word: a double, or two floats. With these, a sum's carry into the sign does the work
 * of a comparison, in the same way for both. */
typedef struct {
    uint64_t signs;
    uint64_t least_normals; /* the lowest bit of each exponent */
    uint64_t lowest_bits;
    uint64_t one; /* a single 1.0 */
} Format;

static inline Format format_of(Element element)
{
    if (element == REAL32 || element == COMPLEX64)
        return (Format){0x8000000080000000, 0x0080000000800000, 0x0000000100000001, 0x3F800000};
    return (Format){0x8000000000000000, 0x0010000000000000, 0x0000000000000001, 0x3FF0000000000000};
}

/* For words and for vectors of them. Each takes numbers without their signs, and answers in the places of those. */
#define IS_NON_FINITE(magnitude, format) ((magnitude) + (format).least_normals)
#define IS_NAN(magnitude, format) ((magnitude) + ((format).least_normals - (format).lowest_bits))
#define IS_NONZERO(magnitude, format) ((magnitude) + ~(format).signs)
#define IS_NORMAL(magnitude, format) ((magnitude) + ((format).signs - (format).least_normals))

static inline bool is_complex(Element element)
{
    return element == COMPLEX64 || element == COMPLEX128;
}

/* Call an inline function with the kind of element as a constant, so that each kind has a loop of its own. */
#define FOR_ITS_KIND(element, function, ...)                                                                           \
    ((element) == REAL64       ? function(__VA_ARGS__, REAL64)                                                         \
     : (element) == COMPLEX128 ? function(__VA_ARGS__, COMPLEX128)                                                     \
     : (element) == COMPLEX64  ? function(__VA_ARGS__, COMPLEX64)                                                      \
     : (element) == INTEGER64  ? function(__VA_ARGS__, REAL64) /* of integers, only the hash is used */                \
                               : function(__VA_ARGS__, REAL32))

#endif
