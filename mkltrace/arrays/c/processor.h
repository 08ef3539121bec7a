/* The vector instructions that both an x86-64 processor and the system allow, for the scanner and the tracer.
 *
 * __builtin_cpu_supports would not do: in the compiler that builds the wheels, it denies everything. */
#if !defined MKLTRACE_PROCESSOR_H && defined __x86_64__
#define MKLTRACE_PROCESSOR_H

#include <cpuid.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef enum { HAS_SSE = 1, HAS_AVX, HAS_AVX2 /* with FMA, BMI and BMI2 */, HAS_AVX512 /* VL and BW */ } VectorLevel;

#define HAS_ALL(word, bits) (((word) & (bits)) == (bits))

static inline VectorLevel ask_vector_level(void)
{
    enum { AVX_REGISTERS = 0x06, AVX512_REGISTERS = 0xE0 };
    unsigned unused, basic, extended = 0, saved_by_system;
    if (!__get_cpuid(1, &unused, &unused, &basic, &unused) || !HAS_ALL(basic, bit_OSXSAVE | bit_AVX))
        return HAS_SSE;
    __asm__ volatile("xgetbv" : "=a"(saved_by_system), "=d"(unused) : "c"(0));
    if (!HAS_ALL(saved_by_system, AVX_REGISTERS))
        return HAS_SSE;
    if (__get_cpuid_max(0, 0) >= 7)
        __cpuid_count(7, 0, unused, extended, unused, unused);
    if (!HAS_ALL(basic, bit_FMA) || !HAS_ALL(extended, bit_AVX2 | bit_BMI | bit_BMI2))
        return HAS_AVX;
    bool has_avx512 = HAS_ALL(saved_by_system, AVX512_REGISTERS) && HAS_ALL(extended, bit_AVX512VL | bit_AVX512BW);
    return has_avx512 ? HAS_AVX512 : HAS_AVX2;
}

static inline VectorLevel vector_level(void)
{
    static _Atomic VectorLevel known; /* to ask takes microseconds in a virtual machine */
    VectorLevel level = atomic_load_explicit(&known, memory_order_relaxed);
    if (!level)
        known = level = ask_vector_level();
    return level;
}

#endif
