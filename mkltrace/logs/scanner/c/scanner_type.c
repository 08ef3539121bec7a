/* The class Scanner: where a chunk's bytes come from, and its result as Python objects. */
#include "module.h"
#include "scanner.h"

typedef struct {
    PyObject_HEAD
    PyObject *texts; /* keeps `scanner.texts` alive */
    bool is_busy;
    Scanner scanner;
} ScannerObject;

/* Gives the scanner all the bytes of a chunk. Returns 0, or an errno. */
typedef int Feed(Scanner *scanner, void *source);

/* A chunk in memory. */
typedef struct {
    Py_buffer *pieces;
    Py_ssize_t count;
} Pieces;

static int feed_pieces(Scanner *scanner, void *source)
{
    const Pieces *chunk = source;
    int error = 0;
    for (Py_ssize_t i = 0; i < chunk->count && !error; i++) {
        const char *start = chunk->pieces[i].buf;
        error = scan_piece(scanner, (Bytes){start, start + chunk->pieces[i].len});
    }
    return error;
}

/* A chunk in a file. */
typedef struct {
    int descriptor;
    int64_t position, end;
} Span;

static int feed_span(Scanner *scanner, void *source)
{
    Span *span = source;
    return scan_file(scanner, span->descriptor, &span->position, span->end);
}

static int scan_chunk(Scanner *scanner, Feed *feed, void *source, int64_t no_records_from)
{
    int error = start_chunk(scanner, no_records_from);
    if (!error)
        error = feed(scanner, source);
    return error ? error : finish_chunk(scanner);
}

static PyObject *as_bytes(const void *start, size_t size) { return PyBytes_FromStringAndSize(start, (Py_ssize_t)size); }

static PyObject *tag_at(const Scanner *scanner, size_t index)
{
    Bytes tag = interned(&scanner->tags, index);
    return as_bytes(tag.start, size_of(tag));
}

static PyObject *other_line_at(const Scanner *scanner, size_t index)
{
    const OtherLine *lines = (const OtherLine *)scanner->other_lines.data;
    size_t start = index ? lines[index - 1].end : 0, size = lines[index].end - start;
    PyObject *text = as_bytes(size ? scanner->other_bytes.data + start : "", size);
    return Py_BuildValue("LN", (long long)lines[index].offset, text);
}

static PyObject *list_of(const Scanner *scanner, size_t count, PyObject *(*item_at)(const Scanner *, size_t))
{
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = item_at(scanner, i);
        if (item)
            PyList_SetItem(list, i, item);
        else
            Py_CLEAR(list);
    }
    return list;
}

/* Returns the column of time stamps, which is empty unless a row has one. */
static PyObject *stamps_of(const Rows *rows)
{
    const Buffer *stamps = &rows->stamps_ns;
    size_t size = stamps->size ? rows->count * sizeof(int64_t) : 0;
    PyObject *column = as_bytes(NULL, size);
    if (column && size) {
        memset(PyBytes_AsString(column), NONE, size); /* all ones, in an int64 too */
        memcpy(PyBytes_AsString(column), stamps->data, stamps->size);
    }
    return column;
}

/* The scanner gives a well-filled column away, and makes another for the next chunk. */
static PyObject *take_column(Rows *rows, int index, bool is_written)
{
    if (!is_written || !rows->count)
        return as_bytes(NULL, 0);
    int64_t *column = rows->columns[index];
    size_t size = rows->count * sizeof *column;
    if (2 * rows->count < rows->capacity) /* it would keep far more memory than it needs */
        return as_bytes(column, size);
    rows->columns[index] = NULL;
    rows->capacity = 0;
    return memory_from(column, size);
}

static PyObject *columns_of(const Scanner *scanner, Rows *rows)
{
    return Py_BuildValue("NNNNN", take_column(rows, TEXT_NUMBERS, true), take_column(rows, TIMES_NS, true),
                         take_column(rows, LINE_OFFSETS, rows->has_line_offsets),
                         take_column(rows, TAG_IDS, has_tag_ids(scanner)), stamps_of(rows));
}

static PyObject *result_of(Scanner *scanner)
{
    size_t tag_count = interned_count(&scanner->tags), other_count = scanner->other_lines.size / sizeof(OtherLine);
    return Py_BuildValue(
        "NNNNNL", columns_of(scanner, &scanner->calls), columns_of(scanner, &scanner->markers),
        list_of(scanner, tag_count, tag_at), column_from(&scanner->record_offsets),
        list_of(scanner, other_count, other_line_at), (long long)scanner->line_offset);
}

static PyObject *scan_source(ScannerObject *self, Feed *feed, void *source, int64_t no_records_from)
{
    if (self->is_busy)
        return PyErr_Format(PyExc_RuntimeError, "a scanner serves one thread at a time");
    self->is_busy = true;
    int error;
    Py_BEGIN_ALLOW_THREADS
    error = scan_chunk(&self->scanner, feed, source, no_records_from);
    Py_END_ALLOW_THREADS
    PyObject *result = error ? NULL : result_of(&self->scanner);
    self->is_busy = false;
    if (!error)
        return result;
    errno = error;
    return error == ENOMEM ? PyErr_NoMemory() : PyErr_SetFromErrno(PyExc_OSError);
}

static PyObject *scan_pieces(ScannerObject *self, PyObject *args)
{
    PyObject *tuple, *result = NULL;
    long long no_records_from;
    if (!PyArg_ParseTuple(args, "O!L", &PyTuple_Type, &tuple, &no_records_from))
        return NULL;
    Py_ssize_t count = PyTuple_Size(tuple);
    Pieces chunk = {.pieces = PyMem_New(Py_buffer, count)};
    if (!chunk.pieces)
        return PyErr_NoMemory();
    for (; chunk.count < count; chunk.count++)
        if (PyObject_GetBuffer(PyTuple_GetItem(tuple, chunk.count), &chunk.pieces[chunk.count], PyBUF_SIMPLE) < 0)
            break;

    if (chunk.count == count)
        result = scan_source(self, feed_pieces, &chunk, no_records_from);

    for (Py_ssize_t i = 0; i < chunk.count; i++)
        PyBuffer_Release(&chunk.pieces[i]);
    PyMem_Free(chunk.pieces);
    return result;
}

static PyObject *scan_span(ScannerObject *self, PyObject *args)
{
    int descriptor;
    long long start, end, no_records_from;
    if (!PyArg_ParseTuple(args, "iLLL", &descriptor, &start, &end, &no_records_from))
        return NULL;
    Span span = {descriptor, start, end};
    if (span.position < 0 || span.end < span.position)
        return PyErr_Format(PyExc_ValueError, "a span must not end before it starts");
    PyObject *result = scan_source(self, feed_span, &span, no_records_from);
    if (result && span.position < span.end) {
        Py_DECREF(result);
        return PyErr_Format(PyExc_EOFError, "the file ends before the span");
    }
    return result;
}

static bool read_keywords(PyObject *tuple, Keywords *keywords)
{
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple); i++) {
        char *text;
        Py_ssize_t size;
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(tuple, i), &text, &size) < 0)
            return false;
        if (!add_keyword(keywords, (Bytes){text, text + size})) {
            PyErr_Format(PyExc_ValueError, "there may be %d keywords of 2 to %d bytes, as keywords.h describes them",
                         MAX_KEYWORDS, MAX_KEYWORD);
            return false;
        }
    }
    return true;
}

static PyObject *new_scanner(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(by_name))
{
    PyObject *texts, *keywords;
    int every_line;
    if (!PyArg_ParseTuple(args, "O!O!p", texts_type, &texts, &PyTuple_Type, &keywords, &every_line))
        return NULL;
    ScannerObject *self = (ScannerObject *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->texts = Py_NewRef(texts);
    self->scanner.texts = &((TextsObject *)texts)->texts;
    self->scanner.every_line = every_line;
    if (!read_keywords(keywords, &self->scanner.keywords))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void dealloc(ScannerObject *self)
{
    release_scanner(&self->scanner);
    Py_DECREF(self->texts);
    free_instance(self);
}

static PyMethodDef methods[] = {
    {"scan_pieces", (PyCFunction)scan_pieces, METH_VARARGS, NULL},
    {"scan_span", (PyCFunction)scan_span, METH_VARARGS, NULL},
    {0},
};

static PyType_Slot type_slots[] = {
    {Py_tp_new, new_scanner},
    {Py_tp_dealloc, dealloc},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec scanner_spec = {
    .name = "mkltrace.logs.scanner._native.Scanner",
    .basicsize = sizeof(ScannerObject),
    .flags = Py_TPFLAGS_DEFAULT,
    .slots = type_slots,
};
