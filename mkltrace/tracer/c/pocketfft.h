/* The functions through which NumPy and SciPy call pocketfft or ducc, and the transform that a call of each is. */
#ifndef MKLTRACE_POCKETFFT_H
#define MKLTRACE_POCKETFFT_H

#include "python_objects.h"
#include "symbols.h"

enum { MAX_PARAMETERS = 7 };

typedef enum {
    UFUNC_FFT, UFUNC_IFFT, UFUNC_RFFT_EVEN, UFUNC_RFFT_ODD, UFUNC_IRFFT, /* NumPy 2 */
    EXECUTE,                                                             /* NumPy 1 */
    C2C, R2C, C2R, HALFCOMPLEX, DCT, DST,                                /* SciPy */
} FftOperation;

typedef struct {
    const char *name;
    FftOperation operation;
    const char *parameters[MAX_PARAMETERS];
} FftFunction;

/* These return NULL for one that is unknown, or that has other parameters than it used to. */
const FftFunction *fft_ufunc_named(const char *name);
const FftFunction *fft_function_for(const Method *method);

bool only_chooses_a_length(const char *name);

/* Makes the call, and records it as an FFT. The symbol's `word_count` is 3 if it takes a tuple, and 4 for a vector. */
bool trace_transform(Call *call, Hook *hook, const FftFunction *function);

/* For a call that computes, but that cannot be recorded. */
Handler report_unknown_transform;

int workers_of_transform(void); /* that this thread is about to make */

/* Takes the place of PyEval_RestoreThread. Another thread may keep the GIL for far longer than the transform took. */
void take_the_gil_off_the_clock(void *thread_state);

#endif
