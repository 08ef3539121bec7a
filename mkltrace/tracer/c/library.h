/* What the tracer must know of a BLAS, LAPACK or FFT library to read its calls and to name it. */
#ifndef MKLTRACE_LIBRARY_H
#define MKLTRACE_LIBRARY_H

#include "image.h"
#include "symbols.h"
#include "text.h"

typedef enum { UNSETTLED = 0, SETTLED = 1, WIDE_INTEGERS = 2, RESULT_COMES_FIRST = 4 } Interface;

enum { BLIS_LOOPS = 5, MAX_RELEASE = 64 };

typedef struct Library {
    const char *path;
    const char *blas_path;    /* of the file that has the kernels, where that is another */
    char release[MAX_RELEASE]; /* of one that cannot be asked: see fft_extensions.c */
    bool is_unoptimized;      /* see reference.h */
    bool is_part_of_a_caller; /* see own_routines.h */
    _Atomic bool is_of_target;            /* see target.h */
    struct Library *_Atomic target_below; /* that this layer's own calls are sent to */
    bool is_hidden_blis;      /* as libblas.so.3, it exports none of its own functions */
    _Atomic int blis_threads; /* of such a one; 0 until its first call, at which it reads its variables */
    /* Those of its functions that tell about it. Each may be missing. */
    int (*thread_limit)(void);
    int (*thread_limit_of_domain)(int domain);
    int (*blis_ways[BLIS_LOOPS])(void);
    int (*openblas_threading)(void);
    int (*openmp_limit)(void), (*is_in_openmp_region)(void); /* of the runtime that it is linked to */
    const void *(*trampoline_settings)(void);
    const void *(*trampoline_target)(const char *name, int integer_bits, int adapters);
    int (*copy_backend_name)(char *buffer, size_t size);
    const char *(*version)(void);
    const char *(*openblas_core)(void);
    void (*start_blis)(void);
    int (*blis_architecture)(void);
    const char *(*blis_architecture_name)(int architecture);
    void (*copy_mkl_version)(char *buffer, int size);
    void (*copy_mkl_details)(void *details);
    int (*mkl_cnr_mode)(int which);
    _Atomic int interface; /* flags of Interface */
} Library;

/* Under any of the prefixes and suffixes that builds add to keep several copies apart. */
void *find_decorated(const Image *image, const char *name);
int threads_in(const char *variable); /* 0 if it holds no number */
bool defines_routines(const Image *image);

/* During a scan. A library such as Debian's libblas.so.3 learns them from another that it needs. */
void find_query_functions(Library *library, const Image *image);
void find_openmp_functions(Library *library, const Image *runtime);
void look_for_hidden_blis(Library *library, const Image *image);
void note_mkl_part(const char *file_name);

/* These call the library, so they wait for its first call: before that, its constructors may not have run. */
int thread_limit_outside_mkl(Library *library);
RARE int find_interface(const Library *library); /* after thread_limit_of, at which libmkl_rt chooses one */
void add_version(Text *text, const Library *library);
void add_details(Text *text, const Library *library); /* its kernels and its processor, as names and values */

/* 0 if unknown. It is asked at every call, as a program has many ways to change it. */
static inline int thread_limit_of(Library *library, Domain domain)
{
    if (!library->thread_limit_of_domain)
        return thread_limit_outside_mkl(library);
    int limit = library->thread_limit_of_domain(domain);
    return limit < 1 ? 1 : limit;
}

/* As find_interface, which it calls once. */
static inline int interface_of(Library *library)
{
    int interface = atomic_load_explicit(&library->interface, memory_order_relaxed);
    if (interface == UNSETTLED)
        library->interface = interface = SETTLED | find_interface(library);
    return interface;
}

#endif
