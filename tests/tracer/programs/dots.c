/* Each argument is a line to print, or the length of a DDOT for static_mkl.c. With -DBLAS, a shared BLAS gets it too. */
#include <stdio.h>
#include <stdlib.h>

double mkl_imitated_ddot(int n), cblas_ddot(int n, double *x, int incx, double *y, int incy);

int main(int count, char **words) {
    if (getenv("HIDE") && !freopen("/dev/null", "w", stdout))
        return 1;
    for (int i = 1; i < count; i++) {
        int length = atoi(words[i]);
        if (!length) {
            printf("%s\n", words[i]);
            continue;
        }
        mkl_imitated_ddot(length); /* site: static */
#ifdef BLAS
        static double x[100];
        cblas_ddot(length, x, 1, x, 1); /* site: shared */
#endif
    }
}
