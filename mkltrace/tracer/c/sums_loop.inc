/* The loop of sums.c, for one width of vectors. It is included with these defined:
 *
 *     NAMED(name)      sets the functions of this width apart
 *     TARGET           the attribute for the instructions that it needs
 *     WORDS            the type of a vector of 64-bit words
 *     MULTIPLY(words)  the low half of each word times its high half
 *     SWAP_HALVES(words), SWAP_PAIRS(words)
 */

/* Each hash is a chain, in which every word is stirred before the next comes. A sum of products, as in the quickest
 * hashes, needs a random key for each place, or matrices of zeros and ones collide. */
TARGET ALWAYS_INLINE void NAMED(add_vector)(Sums *sums, uint64_t *hash, const char *place, Element element)
{
    WORDS words;
    __builtin_memcpy(&words, place, sizeof words);
    WORDS stirred = *(WORDS *)hash ^ words;
    *(WORDS *)hash = MULTIPLY(stirred) + (SWAP_HALVES(stirred) + HASH_STEP);

    Format format = format_of(element);
    WORDS magnitudes = words & ~format.signs;
    WORDS nonzero = IS_NONZERO(magnitudes, format) & format.signs;
    *(WORDS *)sums->non_finite |= IS_NON_FINITE(magnitudes, format);
    *(WORDS *)sums->nan |= IS_NAN(magnitudes, format);
    *(WORDS *)sums->subnormal |= nonzero & ~IS_NORMAL(magnitudes, format);
    if (is_complex(element))
        *(WORDS *)sums->magnitudes |= magnitudes;

    if (element == REAL32)
        *(WORDS *)sums->nonzero_counts += nonzero >> 31 & 1;
    else if (element == COMPLEX64)
        nonzero |= nonzero << 32;
    else if (element == COMPLEX128) /* it is counted for both its words */
        nonzero |= SWAP_PAIRS(nonzero);
    *(WORDS *)sums->nonzero_counts += nonzero >> 63;
}

TARGET ALWAYS_INLINE void NAMED(add_blocks_of)(Sums *sums, const char *place, size_t count, Element element)
{
    for (const char *end = place + count * BLOCK; place < end; place += 2 * sizeof(WORDS)) {
        NAMED(add_vector)(sums, sums->hashes[0], place, element);
        NAMED(add_vector)(sums, sums->hashes[1], place + sizeof(WORDS), element);
    }
}

TARGET __attribute__((noinline)) static void NAMED(add_blocks)(Sums *restrict sums, const char *restrict place,
                                                               size_t count, Element element)
{
    FOR_ITS_KIND(element, NAMED(add_blocks_of), sums, place, count);
}

#undef NAMED
#undef TARGET
#undef WORDS
#undef MULTIPLY
#undef SWAP_HALVES
#undef SWAP_PAIRS
