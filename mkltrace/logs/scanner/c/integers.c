/* Part a text into its integer arguments and the rest, which is its template. */
#include "module.h"

#include "forms/forms.h"
#include "numbers.h"

typedef struct {
    char template[MAX_REGULAR];
    int64_t integers[MAX_REGULAR / 2 + 1];
    size_t size, count;
} Parts;

/* The end of an argument such as 12 or -1, but not 007; or NULL. */
static const char *read_integer(const char *p, int64_t *value)
{
    const char *digits = p + (*p == '-'), *stop = read_digits(digits, 18, value);
    if (!stop || (*stop != ',' && *stop != ')') || (*digits == '0' && stop > digits + 1))
        return NULL;
    *value = digits == p ? *value : -*value;
    return stop;
}

/* Split a text into its template and its integers. It must have MAX_REGULAR bytes at most, and a zero after it. */
static void split(Bytes text, Parts *parts)
{
    char *out = parts->template;
    size_t count = 0;
    for (const char *p = text.start; p < text.end;) {
        char before = *out++ = *p++;
        const char *stop = before == '(' || before == ',' ? read_integer(p, &parts->integers[count]) : NULL;
        if (stop) {
            count++;
            *out++ = '0';
            p = stop;
        }
    }
    parts->size = (size_t)(out - parts->template);
    parts->count = count;
}

/* Returns a shared int object, as a million shapes are made of few distinct sizes. Needs the GIL. */
static PyObject *shared_integer(int64_t value)
{
    static PyObject *shared[1 << 16];
    if (value < 0 || value >= (int64_t)Py_ARRAY_LENGTH(shared))
        return PyLong_FromLongLong(value);
    if (!shared[value])
        shared[value] = PyLong_FromLongLong(value);
    return Py_XNewRef(shared[value]);
}

static PyObject *tuple_of(const int64_t *integers, size_t count, size_t stride)
{
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        PyObject *value = shared_integer(integers[i * stride]);
        if (value)
            PyTuple_SetItem(tuple, i, value);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *split_integers(PyObject *Py_UNUSED(module), PyObject *text)
{
    char *start;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(text, &start, &size) < 0)
        return NULL;
    if (size > MAX_REGULAR)
        return Py_BuildValue("O()", text);
    Parts parts;
    split((Bytes){start, start + size}, &parts);
    return Py_BuildValue("y#N", parts.template, (Py_ssize_t)parts.size, tuple_of(parts.integers, parts.count, 1));
}

/* The texts of one template. Each has a row: its place among those that were asked for, and then its integers. */
typedef struct {
    Buffer rows;
    size_t width;
} Family;

typedef struct {
    Interner templates;
    Buffer families; /* by the number of the template */
} Families;

static bool add_member(Families *all, int64_t place, const Parts *parts)
{
    int64_t number = intern(&all->templates, (Bytes){parts->template, parts->template + parts->size});
    bool is_new = (size_t)number == all->families.size / sizeof(Family);
    if (number == NONE || (is_new && !append(&all->families, &(Family){.width = 1 + parts->count}, sizeof(Family))))
        return false;
    Buffer *rows = &((Family *)all->families.data)[number].rows;
    return append(rows, &place, sizeof place) && append(rows, parts->integers, parts->count * sizeof(int64_t));
}

/* Group the texts by their template. Returns NULL, or the type of the exception to raise. */
static PyObject *sort_into_families(Texts *texts, const int64_t *numbers, size_t count, Families *all)
{
    size_t text_count = count_texts(texts);
    Buffer text = {0};
    Parts parts;
    PyObject *error = NULL;
    for (size_t place = 0; place < count && !error; place++) {
        text.size = 0;
        if ((uint64_t)numbers[place] >= text_count)
            error = PyExc_IndexError;
        else if (!spell_text(texts, (size_t)numbers[place], &text) || !append(&text, "", 1))
            error = PyExc_MemoryError;
        else if (text.size - 1 <= MAX_REGULAR) {
            split((Bytes){text.data, text.data + text.size - 1}, &parts);
            error = add_member(all, (int64_t)place, &parts) ? NULL : PyExc_MemoryError;
        }
    }
    free(text.data);
    return error;
}

static bool append_columns(PyObject *list, const Family *family, size_t least)
{
    size_t count = family->rows.size / sizeof(int64_t) / family->width;
    if (count < least)
        return true;
    PyObject *columns = PyTuple_New((Py_ssize_t)family->width);
    for (size_t i = 0; columns && i < family->width; i++) {
        PyObject *column = tuple_of((const int64_t *)family->rows.data + i, count, family->width);
        if (column)
            PyTuple_SetItem(columns, i, column);
        else
            Py_CLEAR(columns);
    }
    bool is_appended = columns && PyList_Append(list, columns) == 0;
    Py_XDECREF(columns);
    return is_appended;
}

PyObject *families_among(TextsObject *self, PyObject *args)
{
    Py_buffer numbers;
    Py_ssize_t least;
    if (!PyArg_ParseTuple(args, "y*n", &numbers, &least))
        return NULL;
    Families all = {0};
    PyObject *error = sort_into_families(&self->texts, numbers.buf, length_of(&numbers), &all);
    PyObject *list = error ? PyErr_Format(error, "cannot sort these texts") : PyList_New(0);

    Family *families = (Family *)all.families.data;
    for (size_t i = 0; i < all.families.size / sizeof(Family); i++) {
        if (list && !append_columns(list, &families[i], (size_t)least))
            Py_CLEAR(list);
        free(families[i].rows.data);
    }
    free(families);
    clear_interner(&all.templates);
    PyBuffer_Release(&numbers);
    return list;
}
