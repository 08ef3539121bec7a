/* The class Memory: a block from malloc, as a read-only buffer. A thread without the GIL can grow such a block, but no
 * bytes object. So this is how Python gets a column without a copy. */
#include "module.h"

typedef struct {
    PyObject_HEAD
    void *block;
    size_t size;
} Memory;

PyObject *memory_from(void *block, size_t size)
{
    Memory *self = PyObject_New(Memory, memory_type);
    if (!self) {
        free(block);
        return NULL;
    }
    self->block = block;
    self->size = size;
    return (PyObject *)self;
}

static int get_buffer(Memory *self, Py_buffer *view, int flags)
{
    const bool is_read_only = true;
    return PyBuffer_FillInfo(view, (PyObject *)self, self->block, (Py_ssize_t)self->size, is_read_only, flags);
}

static void dealloc(Memory *self)
{
    free(self->block);
    free_instance(self);
}

static PyType_Slot type_slots[] = {
    {Py_tp_dealloc, dealloc},
    {Py_bf_getbuffer, get_buffer},
    {0},
};

PyType_Spec memory_spec = {
    .name = "mkltrace.logs.scanner._native.Memory",
    .basicsize = sizeof(Memory),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = type_slots,
};
