/* An OpenMP worker has no Python stack. It borrows the one that opened its parallel region. */
#ifndef MKLTRACE_OPENMP_H
#define MKLTRACE_OPENMP_H

#include "python.h"

PythonStack lent_python_stack(void);

#endif
