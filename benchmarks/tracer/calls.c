/* Print the CPU nanoseconds that a call takes: calls dot|gemm|shapes|gemm-beside-random COUNT */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

double cblas_ddot(int, double *, int, double *, int);
void cblas_dgemm(int, int, int, int, int, int, double, double *, int, double *, int, double, double *, int);
int vslNewStream(void **, int, int), vdRngUniform(int, void *, int, double *, double, double);

static double a[16], b[16], c[16];

static void dot(int i) { cblas_ddot(4, a, 1, b, 1); }
static void gemm(int i) { cblas_dgemm(101, 111, 111, 4, 4, 4, 1, a, 4, b, 4, 0, c, 4); }
static void new_shape(int i) { cblas_ddot(0, a, 2 + i, b, 1); }

/* MKL's log has these, which must not make it log the other thread's calls. */
static void *draw_for_ever(void *stream)
{
    enum { MT19937 = 8 << 20, COUNT = 100000 };
    static double numbers[COUNT];
    vslNewStream(&stream, MT19937, 1);
    for (;;)
        vdRngUniform(0, stream, COUNT, numbers, 0, 1);
    return NULL;
}

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return 1e9 * time.tv_sec + time.tv_nsec;
}

int main(int argc, char **argv)
{
    void (*call)(int) = !strcmp(argv[1], "dot") ? dot : !strncmp(argv[1], "gemm", 4) ? gemm : new_shape;
    int count = atoi(argv[2]);
    pthread_t other;
    if (!strcmp(argv[1], "gemm-beside-random"))
        pthread_create(&other, NULL, draw_for_ever, NULL);
    call(0); /* the library starts up */
    double start_ns = now_ns();
    for (int i = 1; i < count; i++)
        call(i);
    printf("%f\n", (now_ns() - start_ns) / (count - 1));
    fflush(stdout);
    _Exit(0); /* MKL must not shut down under the other thread */
}
