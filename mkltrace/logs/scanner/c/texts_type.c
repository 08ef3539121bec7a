/* The class Texts. */
#include "module.h"

static PyObject *new_texts(PyTypeObject *type, PyObject *Py_UNUSED(args), PyObject *Py_UNUSED(keywords))
{
    TextsObject *self = (TextsObject *)PyType_GenericAlloc(type, 0);
    if (self)
        set_up_texts(&self->texts);
    return (PyObject *)self;
}

static void dealloc(TextsObject *self)
{
    release_texts(&self->texts);
    free_instance(self);
}

static Py_ssize_t length(TextsObject *self) { return (Py_ssize_t)count_texts(&self->texts); }

static PyObject *text_at(TextsObject *self, Py_ssize_t number)
{
    if (number < 0 || number >= length(self))
        return PyErr_Format(PyExc_IndexError, "no text has the number %zd", number);
    Buffer text = {0};
    PyObject *result = spell_text(&self->texts, (size_t)number, &text) ? column_from(&text) : PyErr_NoMemory();
    free(text.data);
    return result;
}

static PyObject *number_of(TextsObject *self, PyObject *text)
{
    char *start;
    Py_ssize_t size;
    bool is_new;
    if (PyBytes_AsStringAndSize(text, &start, &size) < 0)
        return NULL;
    int64_t number = number_text(&self->texts, (Bytes){start, start + size}, &is_new);
    return number == NONE ? PyErr_NoMemory() : PyLong_FromLongLong(number);
}

static PyObject *size_in_memory(TextsObject *self, PyObject *Py_UNUSED(args))
{
    return PyLong_FromSize_t(bytes_in_texts(&self->texts));
}

static PyMethodDef methods[] = {
    {"size_in_memory", (PyCFunction)size_in_memory, METH_NOARGS, NULL},
    {"number_of", (PyCFunction)number_of, METH_O, NULL},
    {"families_among", (PyCFunction)families_among, METH_VARARGS, NULL},
    {0},
};

static PyType_Slot type_slots[] = {
    {Py_tp_new, new_texts},
    {Py_tp_dealloc, dealloc},
    {Py_tp_methods, methods},
    {Py_sq_length, length},
    {Py_sq_item, text_at},
    {0},
};

PyType_Spec texts_spec = {
    .name = "mkltrace.logs.scanner._native.Texts",
    .basicsize = sizeof(TextsObject),
    .flags = Py_TPFLAGS_DEFAULT,
    .slots = type_slots,
};
