/* Prints phases, or with -DMARKERS a region, and never flushes. */
#include <stdio.h>

double cblas_ddot(int n, const double *x, int incx, const double *y, int incy);

int main(void) {
    double x[2] = {0};
#ifdef MARKERS
    puts("MKLTRACE_BEGIN one");
    cblas_ddot(1, x, 1, x, 1);
    puts("MKLTRACE_END one\nMKLTRACE_BEGIN two");
    cblas_ddot(2, x, 1, x, 1);
    puts("MKLTRACE_END two");
#else
    puts("step one");
    cblas_ddot(1, x, 1, x, 1);
    puts("step two");
    cblas_ddot(2, x, 1, x, 1);
#endif
    return 0;
}
