/* A coroutine calls a routine that the tracer's table lacks, and its stack is freed. One just below it then calls. */
#include <mkl.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 256 << 10 };

static sparse_matrix_t matrix;
static VSLStreamStatePtr stream;
static double a[] = {1}, x[] = {1}, y[1];

static void multiply(void)
{
    struct matrix_descr general = {SPARSE_MATRIX_TYPE_GENERAL};
    mkl_sparse_d_mv(SPARSE_OPERATION_NON_TRANSPOSE, 1, matrix, general, x, 0, y);
}

static void draw(void)
{
    vdRngUniform(VSL_RNG_METHOD_UNIFORM_STD, stream, 1, y, 0, 1);
}

static void run_and_free(void (*function)(void), char *stack)
{
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, function, 0);
    swapcontext(&caller, &coroutine);
    mprotect(stack, STACK_BYTES, PROT_NONE); /* after munmap something else could be mapped there */
}

int main(void)
{
    MKL_INT starts[] = {0, 1}, columns[] = {0};
    mkl_sparse_d_create_csr(&matrix, SPARSE_INDEX_BASE_ZERO, 1, 1, starts, starts + 1, columns, a);
    vslNewStream(&stream, VSL_BRNG_MT19937, 1);
    char *stacks = mmap(NULL, 2 * STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    run_and_free(multiply, stacks + STACK_BYTES);
    run_and_free(draw, stacks);
}
