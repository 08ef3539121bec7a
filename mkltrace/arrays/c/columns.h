/* What this extension and the scanner share of Python: a column is a buffer of int64. */
#ifndef MKLTRACE_COLUMNS_H
#define MKLTRACE_COLUMNS_H

#include "stable_abi.h"

#include "buffer.h"

static inline size_t length_of(const Py_buffer *column)
{
    return (size_t)column->len / sizeof(int64_t);
}

static inline PyObject *column_from(const Buffer *buffer)
{
    return PyBytes_FromStringAndSize(buffer->data, (Py_ssize_t)buffer->size);
}

#endif
