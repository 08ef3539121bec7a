/* Hash and classify runs of neighbouring elements, at the speed of memory. */
#ifndef MKLTRACE_SUMS_H
#define MKLTRACE_SUMS_H

#include "numbers.h"

enum { LANES = 4, BLOCK = 64 };

/* Of the elements that were read. */
typedef struct {
    uint64_t hash;
    int64_t count, nonzero;
    int64_t nonzero_off_diagonal; /* known only after a glance */
    int64_t below, above;         /* how far the non-zeros reach from the diagonal, if it `may_have_structure` */
    bool has_non_finite, has_nan, has_subnormal, has_imaginary_part;
} Summary;

/* The running sums of a scan, for each lane of a vector. They are kept off the program's stack, which may be small. */
typedef struct {
    _Alignas(32) uint64_t hashes[2][LANES];
    uint64_t nonzero_counts[LANES], magnitudes[LANES];
    uint64_t non_finite[LANES], nan[LANES], subnormal[LANES]; /* in the place of each number's sign */
    int64_t count;
    int64_t normal_count; /* of the elements in stretches that needed no classifying */
    char last_block[BLOCK];
} Sums;

void start_sums(Sums *sums);
void add_run(Sums *sums, const char *place, int64_t count, Element element);
void add_up(Summary *summary, const Sums *sums, Element element);

#endif
