/* The extension's table of contents, and its two small helpers. Twins: pure.py. */
#include "plain.h"

/* A million shapes are made of few distinct sizes, so those are shared. Needs the GIL. */
static PyObject *shared_integer(int64_t value)
{
    static PyObject *shared[1 << 16];
    if (value < 0 || value >= (int64_t)Py_ARRAY_LENGTH(shared))
        return PyLong_FromLongLong(value);
    if (!shared[value])
        shared[value] = PyLong_FromLongLong(value);
    return Py_XNewRef(shared[value]);
}

static PyObject *split_integers(PyObject *Py_UNUSED(module), PyObject *text)
{
    char pattern[MAX_PLAIN], *out = pattern, *start;
    int64_t values[MAX_PLAIN / 2 + 1];
    Py_ssize_t size, count = 0;
    if (PyBytes_AsStringAndSize(text, &start, &size) < 0)
        return NULL;
    if (size > MAX_PLAIN)
        return Py_BuildValue("O()", text);
    for (const char *p = start, *end = start + size; p < end;) {
        char before = *out++ = *p++;
        if (before != '(' && before != ',')
            continue;
        const char *digits = p + (*p == '-'), *stop = read_digits(digits, end, 18, &values[count]);
        if (stop && (*stop == ',' || *stop == ')') && (*digits != '0' || stop == digits + 1)) {
            values[count++] *= digits == p ? 1 : -1;
            *out++ = '0';
            p = stop;
        }
    }
    PyObject *integers = PyTuple_New(count);
    for (Py_ssize_t i = 0; integers && i < count; i++) {
        PyObject *value = shared_integer(values[i]);
        if (value)
            PyTuple_SET_ITEM(integers, i, value);
        else
            Py_CLEAR(integers);
    }
    return Py_BuildValue("y#N", pattern, out - pattern, integers);
}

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
    {"scan", scan, METH_VARARGS, NULL},
    {"split_integers", split_integers, METH_O, NULL},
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
