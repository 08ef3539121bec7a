/* The extension's table of contents, and `take`. Twin: twin.py. */
#include "buffer.h"

extern PyTypeObject AccumulatorType; /* in fold.c */

static PyObject *take(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_buffer values, indexes;
    if (!PyArg_ParseTuple(args, "y*y*", &values, &indexes))
        return NULL;
    const int64_t *value_at = values.buf, *index_at = indexes.buf;
    size_t count = length_of(&indexes), limit = length_of(&values);
    PyObject *taken = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(count * sizeof(int64_t)));
    for (size_t i = 0; taken && i < count; i++) {
        if ((uint64_t)index_at[i] < limit)
            memcpy(PyBytes_AS_STRING(taken) + i * sizeof(int64_t), &value_at[index_at[i]], sizeof(int64_t));
        else {
            PyErr_SetString(PyExc_IndexError, "index out of range");
            Py_CLEAR(taken);
        }
    }
    PyBuffer_Release(&values);
    PyBuffer_Release(&indexes);
    return taken;
}

static PyMethodDef functions[] = {
    {"take", take, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_native", .m_size = -1, .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddType(module, &AccumulatorType) < 0)
        Py_CLEAR(module);
    return module;
}
