/* The function new_tuple. */
#include "module.h"

static bool is_like_a_tuple_in(PyObject *type, const char *attribute)
{
    PyObject *own = PyObject_GetAttrString(type, attribute);
    PyObject *plain = own ? PyObject_GetAttrString((PyObject *)&PyTuple_Type, attribute) : NULL;
    bool is_equal = plain && PyObject_RichCompareBool(own, plain, Py_EQ) == 1;
    Py_XDECREF(own);
    Py_XDECREF(plain);
    return is_equal;
}

bool check_tuple_type(PyObject *object)
{
    static PyObject *last_passed; /* as a million rows in turn have one type */
    if (object == last_passed)
        return true;
    bool is_a_tuple = PyType_Check(object) && PyType_IsSubtype((PyTypeObject *)object, &PyTuple_Type);
    if (!is_a_tuple || !is_like_a_tuple_in(object, "__basicsize__") || !is_like_a_tuple_in(object, "__dictoffset__")) {
        PyErr_SetString(PyExc_TypeError, "rows must be tuples without attributes of their own");
        return false;
    }
    PyObject *earlier = last_passed;
    last_passed = Py_NewRef(object);
    Py_XDECREF(earlier);
    return true;
}

PyObject *new_tuple(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    if (count != 2 || !PyTuple_Check(args[1]))
        return PyErr_Format(PyExc_TypeError, "new_tuple takes a type and a tuple");
    if (!check_tuple_type(args[0]))
        return NULL;
    Py_ssize_t size = PyTuple_Size(args[1]);
    PyObject *tuple = empty_tuple_of((PyTypeObject *)args[0], size);
    for (Py_ssize_t i = 0; tuple && i < size; i++)
        PyTuple_SetItem(tuple, i, Py_NewRef(PyTuple_GetItem(args[1], i)));
    return tuple;
}
