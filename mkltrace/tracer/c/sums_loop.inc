/* The loops of sums.c, for one width of vectors. It is included with these defined:
 *
 *     NAMED(name)      sets the functions of this width apart
 *     TARGET           the attribute for the instructions that it needs
 *     WORDS, HALVES    the types of a vector of 64-bit words, and of the same as 32-bit halves
 *     MULTIPLY(words)  the low half of each word times its high half
 *     HAS_BITS(words), SWAP_HALVES(words), SWAP_PAIRS(words)
 */

#define LANE_SUMS(array) (*(WORDS *)(array))

/* Counts the non-zeros, and marks what is neither zero nor a normal number. */
TARGET ALWAYS_INLINE void NAMED(classify)(Sums *sums, const char *place, const char *end, Element element)
{
    Format format = format_of(element);
    for (WORDS words; place < end; place += sizeof words) {
        __builtin_memcpy(&words, place, sizeof words);
        WORDS magnitudes = words & ~format.signs;
        WORDS nonzero = IS_NONZERO(magnitudes, format) & format.signs;
        LANE_SUMS(sums->non_finite) |= IS_NON_FINITE(magnitudes, format);
        LANE_SUMS(sums->nan) |= IS_NAN(magnitudes, format);
        LANE_SUMS(sums->subnormal) |= nonzero & ~IS_NORMAL(magnitudes, format);

        if (element == REAL32)
            LANE_SUMS(sums->nonzero_counts) += nonzero >> 31 & 1;
        else if (element == COMPLEX64)
            nonzero |= nonzero << 32;
        else if (element == COMPLEX128) /* it is counted for both its words */
            nonzero |= SWAP_PAIRS(nonzero);
        LANE_SUMS(sums->nonzero_counts) += nonzero >> 63;
    }
}

/* Each hash is a chain, in which every word is stirred before the next comes. A sum of products, as in the quickest
 * hashes, needs a random key for each place, or matrices of zeros and ones collide.
 *
 * To classify takes longer than to hash, and is spared where a stretch has only normal numbers or only zeros. */
TARGET ALWAYS_INLINE void NAMED(add_stretch)(Sums *sums, const char *start, const char *end, Element element)
{
    Format format = format_of(element);
    WORDS none = {0}, any_bits = none, unusual = none;
    /* One added to an exponent clears all its bits but the lowest, if it was the least or the greatest. */
    HALVES one_more = (HALVES)(none + format.least_normals);
    HALVES upper_bits = (HALVES)(none + (format.signs - 2 * format.least_normals));
    HALVES if_unusual = (HALVES)(none + ((uint32_t)format.signs == 0)); /* a double's low half never equals this */

    for (const char *place = start; place < end; place += 2 * sizeof(WORDS)) {
        __builtin_prefetch(place + LEAST_PAGE_SIZE); /* the processor's own stops at a page's end; this cannot fault */
#pragma GCC unroll 2
        for (size_t chain = 0; chain < 2; chain++) {
            WORDS words;
            __builtin_memcpy(&words, place + chain * sizeof words, sizeof words);
            WORDS stirred = LANE_SUMS(sums->hashes[chain]) ^ words;
            LANE_SUMS(sums->hashes[chain]) = MULTIPLY(stirred) + (SWAP_HALVES(stirred) ^ HASH_STEP);
            any_bits |= words;
            unusual |= (WORDS)((((HALVES)words + one_more) & upper_bits) == if_unusual);
        }
    }

    any_bits &= ~format.signs;
    LANE_SUMS(sums->magnitudes) |= any_bits;
    if (!HAS_BITS(unusual))
        sums->normal_count += (end - start) / (int64_t)bytes_of(element);
    else if (HAS_BITS(any_bits))
        NAMED(classify)(sums, start, end, element);
}

TARGET ALWAYS_INLINE void NAMED(add_blocks_of)(Sums *sums, const char *place, size_t count, Element element)
{
    enum { STRETCH = 16 * BLOCK };
    for (const char *end = place + count * BLOCK; place < end; place += STRETCH)
        NAMED(add_stretch)(sums, place, end - place < STRETCH ? end : place + STRETCH, element);
}

TARGET __attribute__((noinline)) static void NAMED(add_blocks)(Sums *restrict sums, const char *restrict place,
                                                               size_t count, Element element)
{
    FOR_ITS_KIND(element, NAMED(add_blocks_of), sums, place, count);
}

#undef LANE_SUMS
#undef NAMED
#undef TARGET
#undef WORDS
#undef HALVES
#undef MULTIPLY
#undef HAS_BITS
#undef SWAP_HALVES
#undef SWAP_PAIRS
