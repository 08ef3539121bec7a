/* Scenes in which a careless switch of the BLAS gives a wrong number, or hangs. The first word chooses one. */
#define _GNU_SOURCE
#include <complex.h>
#include <dlfcn.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define INT(value) &(int){value}
#define DOUBLE(value) &(double){value}

double ddot_();
void dgemm_(), zgemv_(), dgeqr_(), dgemqr_(), dgetsls_(), dgesv_();
int ilaenv_();
__attribute__((weak)) void openblas_set_num_threads(int);

static double dot(void)
{
    return ddot_(INT(2), (double[]){1, 2}, INT(1), (double[]){3, 4}, INT(1));
}

/* Large enough for threads. Every element of the product is n. */
static double product_of_ones(void)
{
    enum { N = 300 };
    static double ones[N * N], product[N * N];
    for (int i = 0; i < N * N; i++)
        ones[i] = 1;
    dgemm_("N", "N", INT(N), INT(N), INT(N), DOUBLE(1), ones, INT(N), ones, INT(N), DOUBLE(0), product, INT(N), 1, 1);
    return product[N * N - 1];
}

/* Q' A is R, so it is zero below the diagonal. DGETSLS gets just the workspace that it has asked for. */
static void opaque(void)
{
    enum { M = 600, N = 8, ROOM = 200000 };
    static double a[M * N], factors[M * N], t[ROOM], work[ROOM], b[M];
    int info[3];
    for (int i = 0; i < M * N; i++)
        a[i] = factors[i] = sin((double)i * i);
    dgeqr_(INT(M), INT(N), factors, INT(M), t, INT(ROOM), work, INT(ROOM), info);
    dgemqr_("L", "T", INT(M), INT(N), INT(N), factors, INT(M), t, INT(ROOM), a, INT(M), work, INT(ROOM), info + 1,
            1, 1);
    double below = 0;
    for (int i = 0; i < M * N; i++)
        below += i % M > i / M ? fabs(a[i]) : 0;

    for (int i = 0; i < M * N; i++)
        b[i % M] += a[i] = cos((double)i * i);
    dgetsls_("N", INT(M), INT(N), INT(1), a, INT(M), b, INT(M), work, INT(-1), info + 2, 1);
    dgetsls_("N", INT(M), INT(N), INT(1), a, INT(M), b, INT(M), work, INT(work[0]), info + 2, 1);
    printf("%.6f %.6f %d %d %d\n", below, b[0], info[0], info[1], info[2]);
}

static void block_size(void)
{
    printf("%d %g\n", ilaenv_(INT(1), "DGETRF", " ", INT(999), INT(999), INT(-1), INT(-1), 6, 1), dot());
}

static void conjugated(void)
{
    double complex one = 1, zero = 0, a = 1 + 2 * I, y;
    for (const char *trans = "NRN"; *trans; trans++) {
        zgemv_(trans, INT(1), INT(1), &one, &a, INT(1), &one, INT(1), &zero, &y, INT(1), 1);
        printf("%g ", cimag(y));
    }
}

#ifdef OWN_XERBLA
void xerbla_(const char *name, int *number, size_t length)
{
    printf("own XERBLA: %.5s %d\n", name, *number);
}
#endif

static void rejected(void)
{
    double x = 0;
    dgesv_(INT(-1), INT(1), &x, INT(1), INT(0), &x, INT(1), INT(0));
    puts("went on");
}

static void forking(void)
{
    printf("%g ", product_of_ones());
    fflush(stdout);
    if (!fork()) {
        alarm(20);
#ifdef _OPENMP
        omp_set_num_threads(2); /* as threadpoolctl does in a worker */
#endif
        printf("%g\n", product_of_ones());
        exit(0);
    }
    wait(NULL);
}

/* Only the child calls the BLAS. */
static void forking_after_a_region(void)
{
    static _Atomic int threads;
#pragma omp parallel
    threads++;
    if (!fork()) {
        alarm(20);
        printf("%d %g\n", threads, product_of_ones());
        exit(0);
    }
    wait(NULL);
}

static void limited(void)
{
    openblas_set_num_threads(1);
    dot();
    openblas_set_num_threads(2);
    product_of_ones();
}

static pthread_barrier_t start;

static void *dot_at_once(void *result)
{
    pthread_barrier_wait(&start);
    *(double *)result = dot();
    return NULL;
}

static void racing(void)
{
    enum { THREADS = 8 };
    pthread_t threads[THREADS];
    double results[THREADS], sum = 0;
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, dot_at_once, &results[i]);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        sum += results[i];
    }
    printf("%g\n", sum);
}

static void looked_up(void)
{
    double complex x = 1 + 2 * I, (*zdotu)() = dlsym(RTLD_DEFAULT, "zdotu_");
    double complex square = zdotu(INT(1), &x, INT(1), &x, INT(1));
    printf("%g %g\n", creal(square), cimag(square));
}

static void subnormal(void)
{
    volatile double least = 0x1p-1074;
    printf("%g ", dot());
    printf("%d\n", least * 2 > least);
}

static void plain(void)
{
    printf("%g\n", dot());
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } SCENES[] = {
        {"opaque", opaque},   {"block-size", block_size}, {"conjugated", conjugated}, {"rejected", rejected},
        {"forking", forking}, {"limited", limited},       {"racing", racing},         {"looked-up", looked_up},
        {"plain", plain},     {"subnormal", subnormal},   {"region", forking_after_a_region},
    };
    for (size_t i = 0; i < sizeof SCENES / sizeof *SCENES; i++)
        if (strcmp(words[1], SCENES[i].name) == 0)
            SCENES[i].play();
    for (int i = 2; i < count; i++) /* plug-ins, which come after the switch */
        ((void (*)(void))dlsym(dlopen(words[i], RTLD_LAZY), "run"))();
}
