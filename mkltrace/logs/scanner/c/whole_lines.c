/* Two quick passes over a program's output, which may be a gigabyte of calls. */
#include "module.h"
#include "search.h"

/* Whether a line, without its newline, is like `MKL_VERBOSE DDOT(4,...) 5.06us CNR:OFF`, and cannot go on in the next. */
static bool is_a_plain_call(const char *p, const char *end)
{
    if (!skip(&p, end, "MKL_VERBOSE "))
        return false;
    const char *name = p;
    while (is_word_letter(*p)) /* the newline stops it */
        p++;
    return p > name && *p == '(' && end[-1] != '(' && end[-1] != ',' && end[-1] != '\r';
}

static bool keep_all_but_calls(const char *start, const char *end, Buffer *kept)
{
    const char *uncopied = start, *newline;
    for (const char *line = start; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
        if (line == start || !is_a_plain_call(line, newline))
            continue;
        if (line > uncopied && !append(kept, uncopied, (size_t)(line - uncopied)))
            return false;
        uncopied = newline + 1;
    }
    return uncopied == end || append(kept, uncopied, (size_t)(end - uncopied));
}

PyObject *without_plain_calls(PyObject *Py_UNUSED(module), PyObject *data)
{
    char *start;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(data, &start, &size) < 0)
        return NULL;
    Buffer kept = {0};
    bool has_memory;
    Py_BEGIN_ALLOW_THREADS
    has_memory = keep_all_but_calls(start, start + size, &kept);
    Py_END_ALLOW_THREADS
    PyObject *result = has_memory ? column_from(&kept) : PyErr_NoMemory();
    free(kept.data);
    return result;
}

static size_t newlines_in(const char *p, const char *end)
{
    size_t count = 0;
    while (end - p >= WIDTH) {
        Vector counts = {0}; /* of each lane, for as long as a byte can hold them */
        for (int i = 0; i < INT8_MAX && end - p >= WIDTH; i++, p += WIDTH)
            counts -= load(p) == '\n';
        for (int lane = 0; lane < WIDTH; lane++)
            count += (size_t)counts[lane];
    }
    while (p < end)
        count += *p++ == '\n';
    return count;
}

PyObject *count_newlines(PyObject *Py_UNUSED(module), PyObject *data)
{
    char *start;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(data, &start, &size) < 0)
        return NULL;
    return PyLong_FromSize_t(newlines_in(start, start + size));
}
