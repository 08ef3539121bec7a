/* Print the CPU nanoseconds that a call takes: calls CASE COUNT [THREADS]. The cases are listed above main. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define OWN_FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))

double cblas_ddot(int, double *, int, double *, int), ddot_(int *, double *, int *, double *, int *);
void cblas_dgemm(int, int, int, int, int, int, double, double *, int, double *, int, double, double *, int);
void dgemm_(char *, char *, int *, int *, int *, double *, double *, int *, double *, int *, double *, double *, int *);
void dgemv_(char *, int *, int *, double *, double *, int *, double *, int *, double *, double *, int *);
void daxpy_(int *, double *, double *, int *, double *, int *), dcopy_(int *, double *, int *, double *, int *);
__attribute__((weak)) int vslNewStream(void **, int, int), vdRngUniform(int, void *, int, double *, double, double);

enum { MAX_THREADS = 64, CALLS_OF_A_STEP = 6 };

static _Thread_local double a[64], b[64], c[64];
static int one = 1, four = 4, eight = 8;
static double unit = 1, zero = 0;

static double read_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return 1e9 * time.tv_sec + time.tv_nsec;
}

static void two_clock_reads(int i) { read_ns(CLOCK_MONOTONIC), read_ns(CLOCK_MONOTONIC); }
static void dot(int i) { cblas_ddot(4, a, 1, b, 1); }
static void gemm(int i) { cblas_dgemm(101, 111, 111, 4, 4, 4, 1, a, 4, b, 4, 0, c, 4); }
static void fortran_dot(int i) { ddot_(&four, a, &one, b, &one); }
static void fortran_gemm(int i) { dgemm_("N", "N", &four, &four, &four, &unit, a, &four, b, &four, &zero, c, &four); }
static void new_shape(int i) { cblas_ddot(0, a, 2 + i, b, 1); }

/* Six sites, each with four shapes in turn. */
OWN_FRAME static void step(int i)
{
    int n = 2 + i % 4;
    dcopy_(&n, a, &one, c, &one);
    daxpy_(&n, &unit, b, &one, c, &one);
    dgemv_("N", &n, &n, &unit, a, &eight, b, &one, &zero, c, &one);
    cblas_ddot(n, a, 1, c, 1);
    dgemm_("N", "T", &n, &n, &n, &unit, a, &eight, b, &eight, &zero, c, &eight);
    cblas_dgemm(101, 111, 111, n, 4, n, 1, a, 8, b, 8, 0, c, 8);
}

OWN_FRAME static void descend(int frames, void (*call)(int), int i)
{
    frames > 1 ? descend(frames - 1, call, i) : call(i);
}

static void deep_gemm(int i) { descend(10, gemm, i); }

/* The two paths differ only far from the calls, whose frames lie at the same addresses. */
OWN_FRAME static void deep_steps(int i)
{
    if (i / 4 % 2)
        descend(10, step, i);
    else
        descend(10, step, i + 1);
}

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

typedef struct {
    const char *name;
    void (*step)(int);
    int calls_of_a_step;
    void *(*other_thread)(void *);
} Case;

static const Case CASES[] = {
    {"clock", two_clock_reads, 1},
    {"dot", dot, 1},
    {"gemm", gemm, 1},
    {"fortran-dot", fortran_dot, 1},
    {"fortran-gemm", fortran_gemm, 1},
    {"deep-gemm", deep_gemm, 1},
    {"steps", step, CALLS_OF_A_STEP},
    {"deep-steps", deep_steps, CALLS_OF_A_STEP},
    {"gemm-beside-random", gemm, 1, draw_for_ever},
    {"shapes", new_shape, 1},
};

static const Case *chosen = CASES;
static int step_count;

static void *time_calls(void *call_ns)
{
    for (int i = 0; i < 64; i++)
        a[i] = 1 + 0.37 * i, b[i] = 2 - 0.11 * i;
    chosen->step(0); /* the library starts up */
    double start_ns = read_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 1; i < step_count; i++)
        chosen->step(i);
    *(double *)call_ns = (read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / (step_count - 1) / chosen->calls_of_a_step;
    return NULL;
}

int main(int argc, char **argv)
{
    while (strcmp(chosen->name, argv[1]))
        chosen++;
    step_count = atoi(argv[2]) / chosen->calls_of_a_step;
    int thread_count = argc > 3 ? atoi(argv[3]) : 1;
    pthread_t threads[MAX_THREADS];
    double call_ns[MAX_THREADS];
    if (chosen->other_thread)
        pthread_create(&threads[0], NULL, chosen->other_thread, NULL);
    for (int i = 1; i < thread_count; i++)
        pthread_create(&threads[i], NULL, time_calls, &call_ns[i]);
    time_calls(&call_ns[0]);

    double total_ns = call_ns[0];
    for (int i = 1; i < thread_count; i++) {
        pthread_join(threads[i], NULL);
        total_ns += call_ns[i];
    }
    printf("%f\n", total_ns / thread_count);
    fflush(stdout);
    _Exit(0); /* MKL must not shut down under the other thread */
}
