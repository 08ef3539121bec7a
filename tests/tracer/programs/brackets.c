/* Print for each call the kernel's time before it, at its entry, at its exit and after it. With -DLIBRARY: its BLAS. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static long now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

#ifdef LIBRARY

void dgemm_(void) {}

/* It takes `incx` nanoseconds at least. */
void dscal_(int *n, long *times_ns, double *x, int *incx)
{
    times_ns[0] = now_ns();
    while ((times_ns[1] = now_ns()) < times_ns[0] + *incx)
        continue;
}

#else

enum { CALLS = 20000 };

void dscal_(int *n, long *times_ns, double *x, int *incx);

int main(void)
{
    static long times_ns[CALLS][4];
    for (int i = 0; i < CALLS; i++) {
        int n = 0, duration_ns = i % 500 == 0 ? 100000 : i % 20 == 0 ? 8000 : 1;
        if (i % 7000 == 6999)
            usleep(40000); /* so long that the counter's rate is measured anew */
        times_ns[i][0] = now_ns();
        dscal_(&n, &times_ns[i][1], NULL, &duration_ns);
        times_ns[i][3] = now_ns();
    }
    for (int i = 0; i < CALLS; i++)
        printf("%ld %ld %ld %ld\n", times_ns[i][0], times_ns[i][1], times_ns[i][2], times_ns[i][3]);
}

#endif
