/* Named tuples of the exact size, for this extension and the reader of saved rows.
 *
 * Python gives an instance of any subclass room for one more item, which for a million shapes and their tallies is
 * 32 MB. A named tuple adds no field, so a plain one can be given its type. Only a plain one also starts with no
 * cached hash, in Python 3.14. */
#ifndef MKLTRACE_TUPLES_H
#define MKLTRACE_TUPLES_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>

static inline bool check_tuple_type(PyObject *object)
{
    PyTypeObject *type = (PyTypeObject *)object;
    bool is_a_tuple = PyType_Check(object) && PyType_IsSubtype(type, &PyTuple_Type);
    if (is_a_tuple && type->tp_basicsize == PyTuple_Type.tp_basicsize && type->tp_dictoffset == 0)
        return true;
    PyErr_SetString(PyExc_TypeError, "rows must be tuples without attributes of their own");
    return false;
}

/* Of a type that has passed that check. */
static inline PyObject *empty_tuple_of(PyTypeObject *type, Py_ssize_t size)
{
    if (size == 0) /* the plain one is shared */
        return PyObject_CallNoArgs((PyObject *)type);
    PyObject *tuple = PyTuple_New(size);
    if (tuple && type->tp_flags & Py_TPFLAGS_HEAPTYPE) {
        Py_INCREF(type);
        Py_SET_TYPE(tuple, type);
    }
    return tuple;
}

#endif
