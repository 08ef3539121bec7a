/* timed COMMAND...: print its wall time in ns, and the peak resident size of its largest process in kB.
 *
 * A child's peak starts at the size of its parent, which therefore cannot be Python.
 */
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

extern char **environ;

static long long now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(int argc, char **argv)
{
    pid_t child;
    int status;
    struct rusage usage;
    long long start_ns = now_ns();
    if (argc < 2 || posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, environ) != 0)
        return 1;
    if (wait4(child, &status, 0, &usage) < 0 || status != 0)
        return 1;
    printf("%lld %ld\n", now_ns() - start_ns, usage.ru_maxrss);
}
