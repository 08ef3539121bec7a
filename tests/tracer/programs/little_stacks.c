/* Make calls on a stack of the program's own, and print how many of its bytes were used: little_stacks SCENE */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

double cblas_ddot(int, const double *, int, const double *, int);

enum { PAINT = 0x5a };
static _Alignas(4096) char stack[1 << 18];

/* The first call, new shapes, and enough of one shape to fill a file. */
static void *work(void *unused)
{
    static double x[1];
    for (int i = 0; i <= 3000; i++)
        cblas_ddot(0, x, i < 1000 ? 1 : i, x, 1);
    return unused;
}

static void work_in_handler(int signal)
{
    volatile char own[512];
    for (size_t i = 0; i < sizeof own; i++)
        own[i] = (char)signal;
    work(NULL);
    for (size_t i = 0; i < sizeof own; i++)
        if (own[i] != signal)
            abort();
}

static void scribble(int signal)
{
    volatile char own[4096];
    for (size_t i = 0; i < sizeof own; i++)
        own[i] = (char)signal;
}

static void handle(int signal, void (*handler)(int))
{
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK | SA_RESTART}, NULL);
}

static void in_a_thread(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, sizeof stack);
    pthread_create(&thread, &attributes, work, NULL);
    pthread_join(thread, NULL);
}

static void in_a_coroutine(void)
{
    static ucontext_t back, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &back;
    makecontext(&coroutine, (void (*)(void))work, 1, NULL);
    swapcontext(&back, &coroutine);
}

int main(int argc, char **argv)
{
    memset(stack, PAINT, sizeof stack);
    if (strcmp(argv[argc - 1], "interrupted") == 0) {
        handle(SIGALRM, scribble);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    }
    if (strcmp(argv[argc - 1], "thread") == 0) {
        in_a_thread();
    } else if (strcmp(argv[argc - 1], "coroutine") == 0) {
        in_a_coroutine();
    } else {
        handle(SIGUSR1, work_in_handler);
        raise(SIGUSR1);
    }
    printf("%zu\n", sizeof stack - strspn(stack, (char[]){PAINT, 0}));
}
