/* Growable memory, for this extension and the scanner. */
#ifndef MKLTRACE_BUFFER_H
#define MKLTRACE_BUFFER_H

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
    if (!size)
        return true;
    if (!reserve(buffer, size))
        return false;
    memcpy(buffer->data + buffer->size, item, size);
    buffer->size += size;
    return true;
}

#endif
