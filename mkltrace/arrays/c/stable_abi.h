/* Python's API, as far as it is stable. setup.py defines Py_LIMITED_API, so that one wheel serves every Python. */
#ifndef MKLTRACE_STABLE_ABI_H
#define MKLTRACE_STABLE_ABI_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Buffers joined the stable ABI in 3.11, with the layout and the slots that they have in 3.10. So for 3.10 this
 * declares those, and builds the three functions that we need from older ones. */
#if defined Py_LIMITED_API && Py_LIMITED_API < 0x030B0000
typedef struct {
    void *buf;
    PyObject *obj;
    Py_ssize_t len, itemsize;
    int readonly, ndim;
    char *format;
    Py_ssize_t *shape, *strides, *suboffsets;
    void *internal;
} Py_buffer;

enum { PyBUF_SIMPLE = 0, PyBUF_WRITABLE = 0x1, PyBUF_FORMAT = 0x4, PyBUF_ND = 0x8, PyBUF_STRIDES = 0x18 };
#ifndef Py_bf_getbuffer
#define Py_bf_getbuffer 1
#define Py_bf_releasebuffer 2
#endif

static inline int PyObject_GetBuffer(PyObject *exporter, Py_buffer *view, int flags)
{
    int (*get)(PyObject *, Py_buffer *, int) = PyType_GetSlot(Py_TYPE(exporter), Py_bf_getbuffer);
    if (!get)
        PyErr_SetString(PyExc_TypeError, "a bytes-like object is required");
    return get ? get(exporter, view, flags) : -1;
}

static inline void PyBuffer_Release(Py_buffer *view)
{
    void (*release)(PyObject *, Py_buffer *) = view->obj ? PyType_GetSlot(Py_TYPE(view->obj), Py_bf_releasebuffer) : 0;
    if (release)
        release(view->obj, view);
    Py_CLEAR(view->obj);
}

static inline int PyBuffer_FillInfo(Py_buffer *view, PyObject *owner, void *start, Py_ssize_t size, int readonly,
                                    int flags)
{
    if (readonly && flags & PyBUF_WRITABLE) {
        PyErr_SetString(PyExc_BufferError, "the object is not writable");
        return -1;
    }
    *view = (Py_buffer){start, Py_NewRef(owner), .len = size, .itemsize = 1, .readonly = readonly, .ndim = 1};
    view->format = flags & PyBUF_FORMAT ? "B" : NULL;
    view->shape = flags & PyBUF_ND ? &view->len : NULL;
    view->strides = (flags & PyBUF_STRIDES) == PyBUF_STRIDES ? &view->itemsize : NULL;
    return 0;
}
#endif

/* Some headers of 3.12 and later leave out the reference, which 3.10 and 3.11 still count. */
#undef Py_RETURN_NONE
#define Py_RETURN_NONE return Py_NewRef(Py_None)

/* Makes a type, and adds it to the module. Returns a reference that lasts for ever, or NULL with an exception. */
static inline PyTypeObject *add_type(PyObject *module, PyType_Spec *spec)
{
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

/* The last step of a destructor. An instance holds a reference to its type. */
static inline void free_instance(void *self)
{
    PyObject *type = (PyObject *)Py_TYPE((PyObject *)self);
    PyObject_Free(self);
    Py_DECREF(type);
}

#endif
