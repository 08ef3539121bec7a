/* Named tuples of the exact size, for this extension and the reader of saved rows.
 *
 * Python gives an instance of any subclass room for one more item, which for a million shapes and their tallies is
 * 32 MB. A named tuple adds no field, so a plain one can be given its type. Only a plain one also starts with no
 * cached hash, in Python 3.14. */
#ifndef MKLTRACE_TUPLES_H
#define MKLTRACE_TUPLES_H

#include "stable_abi.h"

bool check_tuple_type(PyObject *object); /* false with an exception */

/* Of a type that has passed that check. */
static inline PyObject *empty_tuple_of(PyTypeObject *type, Py_ssize_t size)
{
    if (size == 0) /* the plain one is shared */
        return PyObject_CallNoArgs((PyObject *)type);
    PyObject *tuple = PyTuple_New(size);
    if (tuple && type != &PyTuple_Type) {
        Py_INCREF((PyObject *)type);
        Py_SET_TYPE(tuple, type);
    }
    return tuple;
}

#endif
