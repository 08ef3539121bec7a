/* `split_integers`. Twin: twin.py. */
#include "module.h"

#include "forms/forms.h"
#include "numbers.h"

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

PyObject *split_integers(PyObject *Py_UNUSED(module), PyObject *text)
{
    char pattern[MAX_REGULAR], *out = pattern, *start;
    int64_t values[MAX_REGULAR / 2 + 1];
    Py_ssize_t size, count = 0;
    if (PyBytes_AsStringAndSize(text, &start, &size) < 0)
        return NULL;
    if (size > MAX_REGULAR)
        return Py_BuildValue("O()", text);
    for (const char *p = start, *end = start + size; p < end;) {
        char before = *out++ = *p++;
        if (before != '(' && before != ',')
            continue;
        const char *digits = p + (*p == '-'), *stop = read_digits(digits, 18, &values[count]);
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
