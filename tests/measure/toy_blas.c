/* A library that checks its operands, and misbehaves for certain sizes. */
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CRASHES = 13, HANGS = 17, COMPLAINS = 19, INTERRUPTS = 23, WORKSPACE = 12345 };

void dgemm_(const char *transa, const char *transb, const int *m)
{
    if (*m == CRASHES)
        raise(SIGSEGV);
    if (*m == COMPLAINS)
        puts(" ** On entry to DGEMM  parameter number  8 had an illegal value");
    if (*m == INTERRUPTS)
        kill(getppid(), SIGINT);
    if (*m == HANGS || *m == INTERRUPTS)
        pause();
}

/* Wants a diagonally dominant matrix without denormal numbers, and spoils it for the next call. */
void dpotrf_(const char *uplo, const int *n, double *a, const int *lda, int *info)
{
    *info = *n == COMPLAINS;
    for (int column = 0; column < *n; column++) {
        double *entries = a + column * *lda, others = 0;
        for (int row = 0; row < *n; row++) {
            others += row == column ? 0 : fabs(entries[row]);
            *info |= fpclassify(entries[row]) == FP_SUBNORMAL;
        }
        *info |= entries[column] <= others;
        entries[column] = -1;
    }
}

void dgeqrf_(const int *m, const int *n, double *a, const int *lda, double *tau, double *work, const int *lwork, int *info)
{
    *info = *lwork == -1 || *lwork >= WORKSPACE ? 0 : -7;
    work[0] = WORKSPACE;
}
