/* threads COUNT: so many threads are alive at once, and each makes a few calls, with pauses between. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { CALLS = 6, PAUSE_US = 50000, STACK_SIZE = 1 << 20 };

double cblas_ddot(int n, const double *x, int incx, const double *y, int incy);

static pthread_barrier_t end;

static void *call_slowly(void *vector)
{
    for (int call = 0; call < CALLS; call++) {
        cblas_ddot(4, vector, 1, vector, 1);
        usleep(PAUSE_US);
    }
    pthread_barrier_wait(&end);
    return NULL;
}

int main(int argc, char **argv)
{
    static double vector[4];
    int count = argc > 1 ? atoi(argv[1]) : 1;
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, STACK_SIZE);
    pthread_barrier_init(&end, NULL, count + 1);
    for (pthread_t thread; count--;)
        if (pthread_create(&thread, &small_stack, call_slowly, vector) != 0)
            return 1;
    pthread_barrier_wait(&end);
}
