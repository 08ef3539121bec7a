/* The programs that are hardest for a budget of looks at operands: strains NAME COUNT */
#include <pthread.h>
#include <spawn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum { COLUMN_MAJOR = 102, PLAIN = 111 };

double cblas_ddot(int, const double *, int, const double *, int);
void cblas_daxpy(int, double, const double *, int, double *, int);
void cblas_dgemv(int, int, int, int, double, const double *, int, const double *, int, double, double *, int);
void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int, double, double *, int);
void cblas_zgemm(int, int, int, int, int, int, const void *, const void *, int, const void *, int, const void *, void *,
                 int);
void dgetrf_(const int *, const int *, double *, const int *, int *, int *);

extern char **environ;

static double *random_numbers(size_t count)
{
    double *numbers = malloc(count * sizeof *numbers);
    uint64_t state = count;
    for (size_t i = 0; i < count; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        numbers[i] = (int64_t)state * 0x1p-63;
    }
    return numbers;
}

static void multiply(int m, int n, int k, const double *a, const double *b, double *c)
{
    cblas_dgemm(COLUMN_MAJOR, PLAIN, PLAIN, m, n, k, 1, a, m, b, k, 0, c, m);
}

#define FOUR_TIMES(calls) calls calls calls calls

/* Each round has 192 sites, as a site is the address of a call. */
static void tiny_calls(int rounds)
{
    double *a = random_numbers(16), *x = random_numbers(4), y[4] = {0}, c[16];
    while (rounds--) {
        FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(
            x[0] = cblas_ddot(4, a, 1, x, 1) / 4 + 1;
            cblas_daxpy(4, 0.5, x, 1, y, 1);
            cblas_dgemm(COLUMN_MAJOR, PLAIN, PLAIN, 4, 4, 4, 1, a, 4, a, 4, 0, c, 4);
        )))
    }
}

/* To read these operands costs as much as the call, and each call is suspected of being a repeat. */
static void memory_bound(int count)
{
    enum { N = 2000 };
    double *a = random_numbers(N * N), *sums = random_numbers(N * N), *x = random_numbers(N), y[N];
    while (count--) {
        cblas_dgemv(COLUMN_MAJOR, PLAIN, N, N, 1, a, N, x, 1, 0, y, 1);
        cblas_daxpy(N * N, 0.5, a, 1, sums, 1);
    }
}

static void repeated_factorizations(int count)
{
    enum { N = 200 };
    double *a = random_numbers(N * N), *factors = random_numbers(N * N);
    int n = N, pivots[N], info;
    while (count--) {
        memcpy(factors, a, N * N * sizeof *a);
        dgetrf_(&n, &n, factors, &n, pivots, &info);
    }
}

/* Only the last element can prove such a matrix diagonal, and none is like the one before. */
static void diagonal_matrices(int count)
{
    enum { N = 1500, COLUMNS = 8 };
    double *a = random_numbers(N * N), *b = random_numbers(N * COLUMNS), *c = random_numbers(N * COLUMNS);
    memset(a, 0, N * N * sizeof *a);
    while (count--) {
        for (int i = 0; i < N; i++)
            a[i * N + i] = 1 + i + count;
        multiply(N, COLUMNS, N, a, b, c);
    }
}

static void complex_but_real(int count)
{
    enum { N = 64, PARTS = 2 * N * N };
    double *a = random_numbers(PARTS), *c = random_numbers(PARTS), one[2] = {1}, zero[2] = {0};
    for (int i = 1; i < PARTS; i += 2)
        a[i] = 0;
    while (count--) {
        a[0] = count;
        cblas_zgemm(COLUMN_MAJOR, PLAIN, PLAIN, N, N, N, one, a, N, a, N, zero, c, N);
    }
}

/* It comes before the program has earned anything. */
static void one_huge_call(int n)
{
    size_t size = (size_t)n * n;
    multiply(n, n, n, random_numbers(size), random_numbers(size + 1), malloc(size * sizeof(double)));
}

static void apply_a_matrix(int count)
{
    enum { N = 300 };
    double *a = random_numbers(N * N), *x = random_numbers(N), y[N];
    while (count--)
        cblas_dgemv(COLUMN_MAJOR, PLAIN, N, N, 1, a, N, x, 1, 0, y, 1);
    free(a);
    free(x);
}

static void *apply_in_a_thread(void *count)
{
    apply_a_matrix(*(int *)count);
    return NULL;
}

static void many_threads(int count)
{
    enum { THREADS = 64 };
    pthread_t threads[THREADS];
    apply_a_matrix(1); /* MKL loads its parts in the first call, and other callers would spin for a random time */
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, apply_in_a_thread, &count) != 0)
            exit(1);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* Whatever a process is granted at its start, it is granted again and again. */
static void short_processes(int count)
{
    char *command[] = {"/proc/self/exe", "gemv", "100", NULL};
    while (count--) {
        pid_t child;
        int status;
        if (posix_spawn(&child, command[0], NULL, NULL, command, environ) != 0 || wait(&status) < 0 || status != 0)
            exit(1);
    }
}

/* No shape comes twice in 64,000 calls. The order is scattered, so that any count has calls of the same mean size. */
static void new_shapes(int count)
{
    enum { LEAST = 110, RANGE = 40, SHAPES = RANGE * RANGE * RANGE, PRIME = 7919, SIZE = 150 * 150 };
    double *a = random_numbers(SIZE), *b = random_numbers(SIZE + 1), *c = random_numbers(SIZE);
    for (int shape = 0; count--; shape = (shape + PRIME) % SHAPES)
        multiply(LEAST + shape % RANGE, LEAST + shape / RANGE % RANGE, LEAST + shape / RANGE / RANGE, a, b, c);
}

static const struct {
    const char *name;
    void (*run)(int count);
} STRAINS[] = {
    {"tiny", tiny_calls},
    {"memory-bound", memory_bound},
    {"factorizations", repeated_factorizations},
    {"diagonal", diagonal_matrices},
    {"complex", complex_but_real},
    {"huge", one_huge_call},
    {"gemv", apply_a_matrix},
    {"threads", many_threads},
    {"processes", short_processes},
    {"shapes", new_shapes},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 3 && i < sizeof STRAINS / sizeof *STRAINS; i++)
        if (!strcmp(argv[1], STRAINS[i].name)) {
            STRAINS[i].run(atoi(argv[2]));
            return 0;
        }
    return 1;
}
