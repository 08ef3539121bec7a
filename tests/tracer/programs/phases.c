/* Half a second each of computing, sleeping and BLAS calls. It fails if its sleep is interrupted. */
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

void dgemm_(char *, char *, int *, int *, int *, double *, double *, int *, double *, int *, double *, double *, int *);

static volatile double sink;

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

__attribute__((noinline)) void assemble(void)
{
    for (double end = seconds() + 0.5; seconds() < end;)
        for (int i = 0; i < 100000; i++) sink += exp(1e-6 * i);
}

__attribute__((noinline)) void rest(void)
{
    if (poll(NULL, 0, 500) != 0)
        exit(1);
}

__attribute__((noinline)) void multiply(int n)
{
    double one = 1, *a = calloc(2L * n * n, sizeof *a);
    for (double end = seconds() + 0.5; seconds() < end;)
        dgemm_("T", "N", &n, &n, &n, &one, a, &n, a, &n, &one, a + n * n, &n);
}

/* Nearly all its time is the kernel's. */
static int read_zeros(void)
{
    static char zeros[1 << 24];
    int file = open("/dev/zero", O_RDONLY);
    for (double end = seconds() + 0.8; seconds() < end;)
        if (read(file, zeros, sizeof zeros) < 0)
            return 1;
    return 0;
}

int main(int count, char **words)
{
    if (count > 1 && words[1][0] == 'r')
        return read_zeros();
    if (count > 1) { /* a call that never returns */
        alarm(1);
        multiply(5000);
    }
    assemble();
    rest();
    multiply(200);
    return 0;
}
