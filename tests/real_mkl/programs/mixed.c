/* Calls of each kind that MKL logs: mixed [THREADS ROUNDS]. Each thread makes each call once in a round. */
#include <mkl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef WITHOUT_SPARSE
#define mkl_sparse_d_mv(...)
#endif

static int rounds = 1;

static void *work(void *unused) {
    double a[16] = {4, 0, 0, 0, 0, 3, 0, 0, 0, 0, 2, 0, 0, 0, 0, 1}, x[64] = {0}, y[64];
    MKL_INT starts[] = {0, 1, 2}, columns[] = {0, 1};
    struct matrix_descr general = {SPARSE_MATRIX_TYPE_GENERAL, SPARSE_FILL_MODE_LOWER, SPARSE_DIAG_NON_UNIT};
    sparse_matrix_t matrix;
    VSLStreamStatePtr stream;
    DFTI_DESCRIPTOR_HANDLE plan;
    mkl_sparse_d_create_csr(&matrix, SPARSE_INDEX_BASE_ZERO, 2, 2, starts, starts + 1, columns, a);
    vslNewStream(&stream, VSL_BRNG_MT19937, 1);
    DftiCreateDescriptor(&plan, DFTI_DOUBLE, DFTI_COMPLEX, 1, 16);
    DftiCommitDescriptor(plan);
    for (int round = 0; round < rounds; round++) {
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, 2, 3, 4, 1, a, 4, a, 4, 0, y, 3);
        mkl_sparse_d_mv(SPARSE_OPERATION_NON_TRANSPOSE, 1, matrix, general, x, 0, y);
        vdRngUniform(VSL_RNG_METHOD_UNIFORM_STD, stream, 8, y, 0, 1);
        DftiComputeForward(plan, x);
        cblas_ddot(4, x, 1, x, 1);
    }
    return unused;
}

int main(int count, char **words) {
    int thread_count = count > 1 ? atoi(words[1]) : 1;
    rounds = count > 2 ? atoi(words[2]) : 1;
    pthread_t threads[64];
    for (int i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);

    double matrix[] = {2, 0, 0, 1}, values[2];
    MKL_INT two = 2, info;
    LAPACKE_dsyev(LAPACK_COL_MAJOR, 'V', 'U', 2, matrix, 2, values); /* MKL adds a workspace query */
    mkl_dgetrfnp(&two, &two, matrix, &two, &info);                   /* not in the tracer's table */
    puts("done");
}
