/* The function tune_malloc. */
#include "module.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

enum { LARGEST_CHUNK = 5 << 20, SPARE_HEAP = 16 << 20 };

PyObject *tune_malloc(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, LARGEST_CHUNK);
    mallopt(M_TRIM_THRESHOLD, SPARE_HEAP);
#endif
    Py_RETURN_NONE;
}
