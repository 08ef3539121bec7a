/* What both extensions share: growable memory, and arrays of int64. */
#ifndef MKLTRACE_BUFFER_H
#define MKLTRACE_BUFFER_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned __int128 uint128;

/* Growable bytes. Uses malloc, so it works without the GIL. */
typedef struct {
    char *data;
    size_t size, capacity;
} Buffer;

static inline bool reserve(Buffer *buffer, size_t extra)
{
    if (buffer->size + extra <= buffer->capacity)
        return true;
    size_t capacity = 2 * buffer->capacity + extra;
    char *data = realloc(buffer->data, capacity);
    if (!data)
        return false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

static inline bool append(Buffer *buffer, const void *item, size_t size)
{
    if (!reserve(buffer, size))
        return false;
    memcpy(buffer->data + buffer->size, item, size);
    buffer->size += size;
    return true;
}

/* A column is a Python buffer of int64. */
static inline size_t length_of(const Py_buffer *column)
{
    return (size_t)column->len / sizeof(int64_t);
}

static inline PyObject *column_from(const Buffer *buffer)
{
    return PyBytes_FromStringAndSize(buffer->data, (Py_ssize_t)buffer->size);
}

#endif
