/* What all of the tracer shares. docs/architecture.md tells how its files work together.
 *
 * This code runs inside other people's programs, on any thread, in signal handlers and after vfork. So:
 *
 * - It never calls malloc or stdio on the way of a BLAS call, and never waits without a bound. The dynamic loader runs
 *   there in two cases only: to bind an import, as it would anyway, and for the unwinder, once for each native stack.
 * - It keeps no file descriptor open, as the program may close or count them.
 * - What it cannot do, it reports as a fact (facts.h) or counts as a lost call (readers.h), and the program runs on.
 */
#ifndef MKLTRACE_BASE_H
#define MKLTRACE_BASE_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#if !(defined __linux__ && defined __GLIBC__ && defined __LP64__ && (defined __x86_64__ || defined __AARCH64EL__))
#error "the tracer needs Linux with glibc, on x86-64 or aarch64"
#endif

#define EXPORTED __attribute__((visibility("default")))
#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local /* other models may call malloc */
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* The hot path, which every call takes, must be short and contiguous. Scattered over the library, the same code costs
 * twice as much beside a small DGEMM. So its checks are INLINE, and its few functions are HOT, which puts them side by
 * side. RARE code is moved away and made small. APART code is merely not inlined. */
#define HOT_SECTION ".hot_text"
#define HOT __attribute__((section(HOT_SECTION)))
#define RARE __attribute__((cold, noinline))
#define APART __attribute__((noinline))
#define INLINE __attribute__((always_inline)) inline
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define USUALLY(condition) __builtin_expect(!!(condition), 1)

static inline int64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* Stacks and calls are known by such a hash alone. Among a million, two are equal once in 30 million runs. */
static inline uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 32;
}

/* Adds an item of two parts to the hash of a list. The whole needs a mix at its end.
 * Without the shift it would be linear, and all lists with a certain difference would collide. */
static inline uint64_t chain(uint64_t hash, const void *address, uint64_t number)
{
    uint64_t item = (uintptr_t)address * UINT64_C(0xD6E8FEB86659FD93) ^ number;
    return (hash ^ hash >> 32) * UINT64_C(0xD1342543DE82EF95) + item;
}

/* Zeroed, and only the pages that are touched take memory. NULL if there is no room. */
static inline void *allocate(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

/* Around open, write and their like: a BLAS call is no point at which the program expects a thread to be cancelled. */
static inline int hold_cancellation(void)
{
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

static inline void restore_cancellation(int state)
{
    pthread_setcancelstate(state, NULL);
}

/* To write past the limit would kill the program with SIGXFSZ. */
static inline bool may_grow_a_file_to(size_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur)
        return true;
    errno = EFBIG;
    return false;
}

static inline bool is_same_file(const char *path, const char *other)
{
    struct stat one, two;
    return stat(path, &one) == 0 && stat(other, &two) == 0 && one.st_dev == two.st_dev && one.st_ino == two.st_ino;
}

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static inline bool has_any(const char *name, const char *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
}

static inline bool equal(const char *text, const char *other)
{
    return strcmp(text, other) == 0;
}

static inline bool is_entry_of(const char *entry, const char *variable)
{
    return starts_with(entry, variable) && entry[strlen(variable)] == '=';
}

/* As getenv, for any environment. */
static inline const char *value_in(char *const *environment, const char *variable)
{
    for (; environment && *environment; environment++)
        if (is_entry_of(*environment, variable))
            return *environment + strlen(variable) + 1;
    return NULL;
}

#endif
