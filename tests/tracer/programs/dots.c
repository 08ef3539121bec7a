/* For static_mkl.c. Each argument is a line to print, or the length of a DDOT. With -DBLAS, a shared one makes it too. */
#include <stdio.h>
#include <stdlib.h>

double mkl_imitated_ddot(int n), cblas_ddot(int n, double *x, int incx, double *y, int incy);

int main(int count, char **words) {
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
