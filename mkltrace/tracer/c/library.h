/* What the tracer must know of a BLAS, LAPACK or FFT library to read its calls and to name it. */
#ifndef MKLTRACE_LIBRARY_H
#define MKLTRACE_LIBRARY_H

#include "image.h"
#include "text.h"

typedef enum { UNSETTLED = 0, SETTLED = 1, WIDE_INTEGERS = 2, RESULT_COMES_FIRST = 4 } Interface;

typedef struct {
    const char *path;
    /* Those of its functions that tell about it. Each may be missing. */
    int (*thread_limit)(void);
    const char *(*version)(void);
    void (*copy_mkl_version)(char *buffer, int size);
    void (*copy_mkl_details)(void *details);
    int (*mkl_cnr_mode)(int which);
    _Atomic int interface; /* flags of Interface */
} Library;

bool defines_routines(const Image *image);

/* During a scan. A library such as Debian's libblas.so.3 learns them from another that it needs. */
void find_query_functions(Library *library, const Image *image);
void note_mkl_part(const char *file_name);

/* These call the library, so they wait for its first call: before that, its constructors may not have run. */
int thread_limit_of(const Library *library); /* 0 if unknown */
int interface_of(Library *library);          /* after thread_limit_of, which makes libmkl_rt choose its interface */
void add_version(Text *text, const Library *library);
void add_mkl_details(Text *text, const Library *library); /* the rest of what its log would tell, as fields */

#endif
