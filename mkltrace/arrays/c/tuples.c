/* The function new_tuple. */
#include "module.h"

PyObject *new_tuple(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    if (count != 2 || !PyTuple_Check(args[1]))
        return PyErr_Format(PyExc_TypeError, "new_tuple takes a type and a tuple");
    if (!check_tuple_type(args[0]))
        return NULL;
    Py_ssize_t size = PyTuple_GET_SIZE(args[1]);
    PyObject *tuple = empty_tuple_of((PyTypeObject *)args[0], size);
    for (Py_ssize_t i = 0; tuple && i < size; i++)
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(PyTuple_GET_ITEM(args[1], i)));
    return tuple;
}
