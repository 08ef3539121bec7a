/* Bytes compared a vector at a time. The operators are the compiler's own, and only `bits_of` depends on the CPU.
 * A file that defines WIDE_VECTORS first gets AVX2, and must be entered only where the CPU has that. */
#ifndef MKLTRACE_VECTORS_H
#define MKLTRACE_VECTORS_H

#include <stdint.h>
#include <string.h>

/* On Windows, GCC spills wide vectors as if the stack were aligned for them, and it is not (GCC bug 54412). */
#if defined __x86_64__ && !defined _WIN32 && !defined MKLTRACE_PORTABLE && !defined MKLTRACE_NO_AVX2
#define HAS_WIDE_VECTORS
#else
#undef WIDE_VECTORS
#endif

#ifdef WIDE_VECTORS
#define VECTORIZED __attribute__((target("avx2,bmi,bmi2")))
enum { WIDTH = 32 };
#else
#define VECTORIZED
enum { WIDTH = 16 };
#endif
#define INLINE static inline __attribute__((always_inline)) VECTORIZED

typedef int8_t Vector __attribute__((vector_size(WIDTH))); /* a comparison gives -1 where it holds, else 0 */
typedef uint8_t UnsignedVector __attribute__((vector_size(WIDTH)));

/* bits_of: the sign of each byte, the first byte's as the lowest bit. */
#if defined WIDE_VECTORS
#include <immintrin.h>
INLINE uint32_t bits_of(Vector bytes) { return (uint32_t)_mm256_movemask_epi8((__m256i)bytes); }

#elif defined __SSE2__ && !defined MKLTRACE_PORTABLE
#include <emmintrin.h>
INLINE uint32_t bits_of(Vector bytes) { return (uint32_t)_mm_movemask_epi8((__m128i)bytes); }

#elif defined __AARCH64EL__ && defined __ARM_NEON && !defined MKLTRACE_PORTABLE
#include <arm_neon.h>
INLINE uint32_t bits_of(Vector bytes)
{
    const UnsignedVector weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t weighted = (uint8x16_t)((UnsignedVector)(bytes < 0) & weights);
    return vaddv_u8(vget_low_u8(weighted)) | (uint32_t)vaddv_u8(vget_high_u8(weighted)) << 8;
}

#else
INLINE uint32_t bits_of(Vector bytes)
{
    uint32_t bits = 0;
    for (int i = 0; i < WIDTH; i++)
        bits |= (uint32_t)(bytes[i] < 0) << i;
    return bits;
}
#endif

INLINE Vector load(const char *p)
{
    Vector bytes;
    memcpy(&bytes, p, sizeof bytes);
    return bytes;
}

/* Moves the range to the bottom of the signed bytes, where one comparison tests it. */
INLINE Vector in_range(Vector bytes, uint8_t first, int8_t count)
{
    return (Vector)((UnsignedVector)bytes + (uint8_t)(128 - first)) < (int8_t)(count - 128);
}

INLINE Vector decimal_digits(Vector bytes) { return in_range(bytes, '0', 10); }

INLINE Vector hex_digits(Vector bytes) { return decimal_digits(bytes) | in_range(bytes | 32, 'a', 6); }

#endif
