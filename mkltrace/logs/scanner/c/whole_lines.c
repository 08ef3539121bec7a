/* Drop MKL's calls from a block of a program's output, and count a block's newlines. There may be gigabytes. */
#include "module.h"
#include "search.h"

enum { KEYWORD_SIZE = sizeof "MKL_VERBOSE " - 1, STEP = 64, STRETCH = 32 * STEP };

/* Whether a line is like `MKL_VERBOSE DDOT(4,...) 5.06us CNR:OFF`, and cannot go on in the next. */
static bool is_a_plain_call(const char *line, const char *newline)
{
    if (newline - line < KEYWORD_SIZE + WIDTH || memcmp(line, "MKL_VERBOSE ", KEYWORD_SIZE))
        return false;
    Vector name = load(line + KEYWORD_SIZE);
    int name_size = __builtin_ctz(~bits_of(in_range(name, 'A', 26) | decimal_digits(name) | (name == '_')));
    bool may_go_on = (newline[-1] == '(') | (newline[-1] == ',') | (newline[-1] == '\r');
    return name_size && line[KEYWORD_SIZE + name_size] == '(' && !may_go_on;
}

/* List the newlines among at most STRETCH bytes. Unlike memchr, it has no branch that depends on a call's length. */
static size_t list_newlines(const char *p, const char *end, const char *newlines[STRETCH + 1])
{
    size_t count = 0;
    for (; end - p >= STEP; p += STEP) {
        uint64_t places = 0;
        for (int i = 0; i < STEP; i += WIDTH)
            places |= (uint64_t)bits_of(load(p + i) == '\n') << i;
        do {
            newlines[count] = p + __builtin_ctzll(places | 1ull << 63);
            count += places != 0;
        } while (places &= places - 1);
    }
    for (; p < end; p++)
        if (*p == '\n')
            newlines[count++] = p;
    return count;
}

static bool keep_all_but_calls(const char *start, const char *end, Buffer *kept)
{
    const char *newlines[STRETCH + 1], *line = start, *uncopied = start;
    for (const char *p = start, *stop; p < end; p = stop) {
        stop = end - p > STRETCH ? p + STRETCH : end;
        size_t count = list_newlines(p, stop, newlines);
        for (size_t i = 0; i < count; line = newlines[i++] + 1) {
            if (line == start || !is_a_plain_call(line, newlines[i]))
                continue;
            if (line > uncopied && !append(kept, uncopied, (size_t)(line - uncopied)))
                return false;
            uncopied = newlines[i] + 1;
        }
    }
    return append(kept, uncopied, (size_t)(end - uncopied));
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
    Py_buffer bytes;
    if (PyObject_GetBuffer(data, &bytes, PyBUF_SIMPLE) < 0)
        return NULL;
    size_t count;
    Py_BEGIN_ALLOW_THREADS
    count = newlines_in(bytes.buf, (const char *)bytes.buf + bytes.len);
    Py_END_ALLOW_THREADS
    PyBuffer_Release(&bytes);
    return PyLong_FromSize_t(count);
}
