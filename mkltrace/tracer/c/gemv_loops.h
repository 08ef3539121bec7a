/* Prove that the vectors of a loop of GEMV do not depend on its results.
 *
 * Where the vectors lie at even distances, it is known where a later one will be. If what stands there now is what that
 * call then gets, none of the calls between has made it.
 */
#ifndef MKLTRACE_GEMV_LOOPS_H
#define MKLTRACE_GEMV_LOOPS_H

#include "operands.h"

enum { STEPS_AHEAD = 16 }; /* as many vectors as a GEMM needs to gain */

typedef struct {
    uint64_t matrix_at_a_glance;
    uint64_t matrix_hash; /* at the last whole look; 0 before the first */
    uintptr_t vector, distance; /* of the present call, and from the one before */
    uint64_t step;
    uint64_t foreseen[STEPS_AHEAD + 1]; /* the hashes of vectors, by their step modulo this size; 0 if unknown */
} Loop;

/* For every call. Returns whether it goes on as the loop did so far: with a like matrix, and the next vector. */
bool take_step(Loop *loop, uint64_t matrix_at_a_glance, const Operand *vector);

void skip_steps(Loop *loop, uint64_t count); /* for calls that were not looked at */

bool is_foreseen(const Loop *loop); /* the present call's vector */
bool has_foreseen_any(const Loop *loop);

/* `scratch` has MAX_LINE bytes. */
void foresee(Loop *loop, const Operand *vector, unsigned steps_ahead, char *scratch);
bool is_as_foreseen(const Loop *loop, const Operand *vector, char *scratch);
int64_t foresight_cost_ns(const Operand *vector);

#endif
