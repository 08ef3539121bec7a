/* Read the elements of one operand, and sum them up. */
#ifndef MKLTRACE_SCAN_H
#define MKLTRACE_SCAN_H

#include "sums.h"

enum { MIN_STRUCTURED_SIZE = 16 }; /* no smaller matrix is searched for a band */

void scan_whole(Summary *summary, const Operand *operand, Sums *sums);

/* Two dozen elements at most, which are the same for all operands of one shape. */
void glance_at(Summary *summary, const Operand *operand);

/* A NaN or Inf in a factor spreads along a row or a column of the result, and so reaches its border or its diagonal. */
void scan_borders(Summary *summary, const Operand *operand, Sums *sums);

bool has_ones_on_its_diagonal(const Operand *operand);

/* Its first and last elements. A device's memory is not, nor is a wild pointer. */
bool are_ends_readable(const Operand *operand);

/* Forecasts, for one core. */
int64_t whole_cost_ns(const Operand *operand);
int64_t borders_cost_ns(const Operand *operand);

static inline int64_t least_of(int64_t one, int64_t other)
{
    return one < other ? one : other;
}

static inline int64_t most_of(int64_t one, int64_t other)
{
    return one > other ? one : other;
}

static inline bool may_have_structure(const Operand *operand)
{
    return operand->flags & IS_MATRIX && least_of(operand->rows, operand->columns) >= MIN_STRUCTURED_SIZE;
}

static inline bool is_rectangle(const Operand *operand)
{
    return operand->below >= operand->rows - 1 && operand->above >= operand->columns - 1;
}

#endif
