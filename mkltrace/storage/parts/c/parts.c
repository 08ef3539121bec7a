/* The rows of a saved profile's `shapes`, as tallies. Twin: twin.py, which shows a row. */
#include "../../../arrays/c/tuples.h"

#include "cursor.h"

enum { BUCKET_BITS = 11, BUCKETS = 1 << BUCKET_BITS }; /* as in model/histogram.py */

typedef struct {
    uint64_t calls, untimed, total, min, max;
    uint128 squares, timed; /* `timed` is what the histogram adds up to */
    size_t word_count;
    uint64_t words[BUCKETS];
} Part;

typedef struct {
    Cursor text;
    PyObject *shape_of, *context_of, *tallies;
    PyTypeObject *tally_type;
} Reader;

static bool skip_figure(Cursor *text, const char *key) { return take(text, key) && skip_number_or_null(text); }

static bool take_figure(Cursor *text, const char *key, uint64_t *count)
{
    return take(text, key) && take_count(text, count);
}

/* From the start of a row to the end of its arguments, which is the first closing brace. */
static bool take_identity(Cursor *text, Cursor *identity)
{
    if (!take(text, "    {") || !take_through(text, "}", identity))
        return false;
    *identity = (Cursor){identity->at - 1, identity->end + 1}; /* with both braces */
    return true;
}

/* From there into its first part. */
static bool take_shape_figures(Cursor *text, uint64_t *calls)
{
    return take(text, ", \"family\": ") && skip_word_or_null(text)
        && take(text, ", \"precision\": ") && skip_word_or_null(text)
        && take_figure(text, ", \"calls\": ", calls)
        && skip_figure(text, ", \"untimed\": ")
        && skip_figure(text, ", \"time_ns\": ")
        && skip_figure(text, ", \"min_ns\": ")
        && skip_figure(text, ", \"median_ns\": ")
        && skip_figure(text, ", \"p99_ns\": ")
        && skip_figure(text, ", \"max_ns\": ")
        && skip_figure(text, ", \"flops\": ")
        && take(text, ", \"flops_nominal\": ") && (take(text, "true") || take(text, "false"))
        && skip_figure(text, ", \"bytes\": ")
        && take(text, ", \"parts\": [{");
}

static bool take_bucket(Cursor *text, Part *part)
{
    uint64_t bucket, calls;
    if (!(take_figure(text, "[", &bucket) && take_figure(text, ", ", &calls) && take(text, "]")))
        return false;
    if (bucket >= BUCKETS || calls >> (64 - BUCKET_BITS) || part->word_count == BUCKETS)
        return false;
    part->words[part->word_count++] = calls << BUCKET_BITS | bucket;
    part->timed += calls;
    return true;
}

static bool take_histogram(Cursor *text, Part *part)
{
    part->timed = part->word_count = 0;
    if (take(text, "[]"))
        return true;
    if (!take(text, "["))
        return false;
    do {
        if (!take_bucket(text, part))
            return false;
    } while (take(text, ", "));
    return take(text, "]");
}

/* From the number of its calls to the end of a part. */
static bool take_statistics(Cursor *text, Part *part)
{
    return take_count(text, &part->calls)
        && take_figure(text, ", \"untimed\": ", &part->untimed)
        && take_figure(text, ", \"time_ns\": ", &part->total)
        && take_figure(text, ", \"min_ns\": ", &part->min)
        && take_figure(text, ", \"max_ns\": ", &part->max)
        && take(text, ", \"squares\": ") && take_digits(text, WIDE_DIGITS, &part->squares)
        && take(text, ", \"histogram\": ") && take_histogram(text, part)
        && take(text, "}");
}

/* A comma comes only between rows. */
static bool take_end_of_row(Cursor *text)
{
    if (!take(text, "]}"))
        return false;
    return text->at == text->end || (take(text, ",\n") && text->at < text->end);
}

static bool is_consistent(const Part *part)
{
    uint128 product;
    bool is_huge = __builtin_mul_overflow(part->timed, part->squares, &product);
    bool has_negative_variance = !is_huge && product < (uint128)part->total * part->total;
    return part->calls && part->timed + part->untimed == part->calls && !has_negative_variance;
}

static PyObject *wide_integer(uint128 value)
{
    if (!(value >> 64))
        return PyLong_FromUnsignedLongLong((uint64_t)value);
    char digits[2 * 16 + 1];
    snprintf(digits, sizeof digits, "%llx%016llx", (unsigned long long)(value >> 64), (unsigned long long)value);
    return PyLong_FromString(digits, NULL, 16);
}

static PyObject *histogram_of(const Part *part)
{
    static PyObject *of_one_call[BUCKETS]; /* shared, for the sake of a million shapes */
    PyObject **shared = part->word_count == 1 && part->timed == 1 ? &of_one_call[*part->words % BUCKETS] : NULL;
    if (shared && *shared)
        return Py_NewRef(*shared);
    Py_ssize_t size = (Py_ssize_t)(part->word_count * sizeof *part->words);
    PyObject *histogram = PyBytes_FromStringAndSize((const char *)part->words, size);
    if (shared)
        *shared = Py_XNewRef(histogram);
    return histogram;
}

static PyObject *tally_of(PyTypeObject *type, PyObject *shape, PyObject *context, const Part *part)
{
    PyObject *total = wide_integer(part->total);
    PyObject *fields[] = {
        Py_NewRef(shape),
        Py_NewRef(context),
        wide_integer(part->calls),
        wide_integer(part->untimed),
        total,
        part->min == part->total ? Py_XNewRef(total) : wide_integer(part->min), /* one object saves memory */
        part->max == part->total ? Py_XNewRef(total) : wide_integer(part->max),
        wide_integer(part->squares),
        histogram_of(part),
    };
    Py_ssize_t field_count = Py_ARRAY_LENGTH(fields);
    PyObject *tally = PyErr_Occurred() ? NULL : empty_tuple_of(type, field_count);
    for (Py_ssize_t i = 0; i < field_count; i++) {
        if (tally)
            PyTuple_SET_ITEM(tally, i, fields[i]);
        else
            Py_XDECREF(fields[i]);
    }
    return tally;
}

static PyObject *meaning_of(PyObject *interpret, Cursor text)
{
    return PyObject_CallFunction(interpret, "y#", text.at, (Py_ssize_t)(text.end - text.at));
}

/* The functions that read return false if they must stop. Where no exception is set then, the text is to blame. */
static bool read_part(Reader *reader, PyObject *shape, uint128 *calls_so_far)
{
    Cursor context_text;
    Part part;
    if (!take_through(&reader->text, "\"calls\": ", &context_text))
        return false;
    if (!take_statistics(&reader->text, &part) || !is_consistent(&part))
        return false;
    *calls_so_far += part.calls;

    PyObject *context = meaning_of(reader->context_of, context_text);
    PyObject *tally = context ? tally_of(reader->tally_type, shape, context, &part) : NULL;
    bool was_added = tally && PyList_Append(reader->tallies, tally) == 0;
    Py_XDECREF(context);
    Py_XDECREF(tally);
    return was_added;
}

static bool read_row(Reader *reader)
{
    Cursor identity;
    uint64_t calls;
    if (!take_identity(&reader->text, &identity) || !take_shape_figures(&reader->text, &calls))
        return false;
    PyObject *shape = meaning_of(reader->shape_of, identity);
    if (!shape)
        return false;

    uint128 calls_of_parts = 0;
    bool was_read;
    do
        was_read = read_part(reader, shape, &calls_of_parts);
    while (was_read && take(&reader->text, ", {"));
    Py_DECREF(shape);
    return was_read && calls_of_parts == calls && take_end_of_row(&reader->text);
}

static PyObject *read_rows(Reader *reader)
{
    if (!check_tuple_type((PyObject *)reader->tally_type))
        return NULL;
    if (!(reader->tallies = PyList_New(0)))
        return NULL;
    while (reader->text.at < reader->text.end) {
        if (!read_row(reader)) {
            Py_DECREF(reader->tallies);
            return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_ValueError, "another layout, or damage");
        }
    }
    return reader->tallies;
}

static PyObject *read_parts(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_buffer rows;
    Reader reader;
    if (!PyArg_ParseTuple(args, "y*OOO!", &rows, &reader.shape_of, &reader.context_of, &PyType_Type,
                          &reader.tally_type))
        return NULL;
    reader.text = (Cursor){rows.buf, (const char *)rows.buf + rows.len};
    PyObject *tallies = read_rows(&reader);
    PyBuffer_Release(&rows);
    return tallies;
}

static PyMethodDef methods[] = {{"read_parts", read_parts, METH_VARARGS, NULL}, {0}};
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_native", .m_methods = methods};

PyMODINIT_FUNC PyInit__native(void) { return PyModule_Create(&definition); }
