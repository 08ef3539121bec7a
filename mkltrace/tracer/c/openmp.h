/* An OpenMP worker lacks the stack that opened its parallel region. It borrows what the tracer needs of that. */
#ifndef MKLTRACE_OPENMP_H
#define MKLTRACE_OPENMP_H

#include "python.h"

typedef struct {
    PythonStack python;
    void *body; /* the function that the compiler has made of the region; NULL outside any */
    bool is_inside_own_routine;
} Loan;

extern THREAD_LOCAL const Loan *own_loan; /* NULL outside regions */

static inline const Loan *current_loan(void)
{
    static const Loan NONE;
    return own_loan ? own_loan : &NONE;
}

#endif
