/* Which routines mean the same in every library, so that any one of them can move while the others stay.
 *
 * Those that hand each other data in a library's own format never move, under any spelling. So they stay together,
 * whatever the target lacks, and also where one process saves a factorization for another.
 */
#ifndef MKLTRACE_MOVABLE_H
#define MKLTRACE_MOVABLE_H

#include "symbols.h"

bool is_movable(const Symbol *symbol, bool is_from_mkl);
bool returns_a_float(const Symbol *symbol); /* to a caller in Fortran */
bool takes_complex_transposition(const Symbol *symbol);
bool is_for_c(const Symbol *symbol);

/* The routine that a function of CBLAS or LAPACKE calls, with its spelling. NULL for any other. */
const Symbol *fortran_routine_in(const Symbol *symbol, char spelling[MAX_SYMBOL]);

#endif
