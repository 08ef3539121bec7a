#include "sums.h"

#include "../../arrays/c/processor.h"

typedef uint64_t TwoWords __attribute__((vector_size(16)));
typedef uint32_t FourHalves __attribute__((vector_size(16)));

#ifdef __x86_64__
#include <immintrin.h>

typedef uint64_t FourWords __attribute__((vector_size(32)));
typedef uint32_t EightHalves __attribute__((vector_size(32)));

#define NAMED(name) name##_with_avx2
#define TARGET __attribute__((target("avx2")))
#define WORDS FourWords
#define HALVES EightHalves
#define HAS_BITS(words) (!_mm256_testz_si256((__m256i)(words), (__m256i)(words)))
#define MULTIPLY(words) (FourWords) _mm256_mul_epu32((__m256i)(words), (__m256i)SWAP_HALVES(words))
#define SWAP_HALVES(words) (FourWords) _mm256_shuffle_epi32((__m256i)(words), _MM_SHUFFLE(2, 3, 0, 1))
#define SWAP_PAIRS(words) (FourWords) _mm256_shuffle_epi32((__m256i)(words), _MM_SHUFFLE(1, 0, 3, 2))
#include "sums_loop.inc"

#define MULTIPLY(words) (TwoWords) _mm_mul_epu32((__m128i)(words), (__m128i)SWAP_HALVES(words))
#define SWAP_HALVES(words) (TwoWords) _mm_shuffle_epi32((__m128i)(words), _MM_SHUFFLE(2, 3, 0, 1))
#define SWAP_PAIRS(words) (TwoWords) _mm_shuffle_epi32((__m128i)(words), _MM_SHUFFLE(1, 0, 3, 2))
#else
#include <arm_neon.h>

#define MULTIPLY(words) (TwoWords) vmull_u32(vmovn_u64((uint64x2_t)(words)), vshrn_n_u64((uint64x2_t)(words), 32))
#define SWAP_HALVES(words) (TwoWords) vrev64q_u32((uint32x4_t)(words))
#define SWAP_PAIRS(words) (TwoWords) vextq_u64((uint64x2_t)(words), (uint64x2_t)(words), 1)
#endif

#define NAMED(name) name##_anywhere
#define TARGET
#define WORDS TwoWords
#define HALVES FourHalves
#define HAS_BITS(words) ((words)[0] | (words)[1])
#include "sums_loop.inc"

static void add_blocks(Sums *sums, const char *place, size_t count, Element element)
{
#ifdef __x86_64__
    if (vector_level() >= HAS_AVX2) {
        add_blocks_with_avx2(sums, place, count, element);
        return;
    }
#endif
    add_blocks_anywhere(sums, place, count, element);
}

void start_sums(Sums *sums)
{
    *sums = (Sums){0};
    for (size_t lane = 0; lane < LANES; lane++)
        sums->hashes[0][lane] = sums->hashes[1][lane] = HASH_STEP;
}

void add_run(Sums *sums, const char *place, int64_t count, Element element)
{
    size_t bytes = (size_t)count * bytes_of(element), rest = bytes % BLOCK;
    sums->count += count;
    add_blocks(sums, place, bytes / BLOCK, element);
    if (!rest)
        return;
    memset(sums->last_block, 0, BLOCK);
    memcpy(sums->last_block, place + bytes - rest, rest);
    add_blocks(sums, sums->last_block, 1, element);
}

void add_up(Summary *summary, const Sums *sums, Element element)
{
    uint64_t signs = format_of(element).signs, nonzero = 0;
    for (size_t lane = 0; lane < LANES; lane++) {
        uint64_t magnitudes = sums->magnitudes[lane];
        uint64_t imaginary_bits = element == COMPLEX64 ? magnitudes >> 32 : lane % 2 * magnitudes;
        summary->hash = mix(mix(summary->hash, sums->hashes[0][lane]), sums->hashes[1][lane]);
        summary->has_non_finite |= (sums->non_finite[lane] & signs) != 0;
        summary->has_nan |= (sums->nan[lane] & signs) != 0;
        summary->has_subnormal |= sums->subnormal[lane] != 0;
        summary->has_imaginary_part |= imaginary_bits != 0;
        nonzero += sums->nonzero_counts[lane];
    }
    summary->count += sums->count;
    summary->nonzero += sums->normal_count + (int64_t)(element == COMPLEX128 ? nonzero / 2 : nonzero);
}
