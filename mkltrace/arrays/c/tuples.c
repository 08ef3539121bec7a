/* Named tuples of the exact size. Python gives an instance of any subclass room for one more item, which for a million
 * shapes and their tallies is 32 MB. A named tuple adds no field, so a plain one can be given its type. */
#include "module.h"

bool check_tuple_type(PyObject *object)
{
    PyTypeObject *type = (PyTypeObject *)object;
    bool is_a_tuple = PyType_Check(object) && PyType_IsSubtype(type, &PyTuple_Type);
    if (is_a_tuple && type->tp_basicsize == PyTuple_Type.tp_basicsize && type->tp_dictoffset == 0)
        return true;
    PyErr_SetString(PyExc_TypeError, "rows must be tuples without attributes of their own");
    return false;
}

PyObject *empty_tuple_of(PyTypeObject *type, Py_ssize_t size)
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
