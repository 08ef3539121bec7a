#include "threads.h"

#include "probe.h"
#include "trampoline.h"

#include <sys/syscall.h>

enum { MAX_THREADS = 8192 }; /* at once */

static _Atomic bool is_taken[MAX_THREADS];
static Thread *threads[MAX_THREADS];
static pthread_key_t end_of_thread;

Probe mkltrace_probe = {.threads = threads};

THREAD_LOCAL Thread *own_thread;
THREAD_LOCAL volatile bool is_in_tracer;

Thread *take_a_thread(void)
{
    for (unsigned number = 0; number < MAX_THREADS; number++) {
        if (is_taken[number] || atomic_exchange(&is_taken[number], true))
            continue;
        if (!threads[number])
            threads[number] = allocate(sizeof(Thread));
        if (!threads[number]) {
            is_taken[number] = false;
            return NULL;
        }
        threads[number]->number = number;
        threads[number]->id = syscall(SYS_gettid);
        pthread_setspecific(end_of_thread, threads[number]);
        return threads[number];
    }
    return NULL;
}

static void give_back(void *thread)
{
    own_thread = NULL;
    ((Thread *)thread)->in_call_since_ns = 0; /* it may have been cancelled in one */
    is_taken[((Thread *)thread)->number] = false;
}

/* The child must not write into its parent's files. It leaves them mapped, as another thread may have been at them. */
static void start_anew_after_fork(void)
{
    for (unsigned number = 0; number < MAX_THREADS && (threads[number] || is_taken[number]); number++) {
        threads[number] = NULL;
        is_taken[number] = false;
    }
    own_thread = NULL;
    mkltrace_probe.pid = getpid();
    pthread_setspecific(end_of_thread, NULL);
}

/* What pthread_atfork calls. It is weak, as musl's loader would refuse to start a program if it missed a name. */
__attribute__((weak)) int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *);

void call_in_forked_children(void (*function)(void))
{
    __register_atfork(NULL, NULL, function, NULL);
}

void set_up_threads(void)
{
    mkltrace_probe.pid = getpid();
    pthread_key_create(&end_of_thread, give_back);
    call_in_forked_children(start_anew_after_fork);
}

/* MKL loads its parts in the first call, and the tracer makes that longer. Meanwhile other callers spin, and thousands
 * would leave the first no core. So they sleep instead, for five seconds at most. */
void wait_for_first_call(void)
{
    enum { MAX_PAUSES = 50, PAUSE_US = 100000 };
    static _Atomic bool has_waited;
    if (has_waited)
        return;
    int cancellation = hold_cancellation();
    for (int pauses = 0; pauses < MAX_PAUSES && !has_any_call_returned; pauses++)
        usleep(PAUSE_US);
    has_waited = true;
    restore_cancellation(cancellation);
}

void call_on_own_stack(void (*function)(void *), void *argument)
{
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
    function(argument); /* they follow the stack */
#else
    call_on_stack(function, argument, own_thread->stack + OWN_STACK_SIZE);
#endif
}
