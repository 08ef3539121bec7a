/* Exact statistics of durations per slot, without the GIL. Twin: twin.py. */
#include "buffer.h"

enum { SUB_BITS = 5, BUCKET_BITS = 11, BUCKET_MASK = (1 << BUCKET_BITS) - 1 };

typedef struct {
    uint128 total, squares;
    uint64_t squares_carry, calls, untimed, min, max;
    /* The histogram: a small hash table of `count << BUCKET_BITS | bucket`, with 0 where free.
     * A slot's durations are close together, so its buckets rarely collide and share cache lines. */
    uint64_t *words;
    uint32_t used, capacity;
} Slot;

typedef struct {
    PyObject_HEAD
    Buffer slots;
} Accumulator;

static inline uint64_t bucket_of(uint64_t ns)
{
    int shift = 63 - SUB_BITS - __builtin_clzll(ns | 1 << SUB_BITS);
    return ((uint64_t)shift << SUB_BITS) + (ns >> shift);
}

static inline uint64_t *find_word(uint64_t *words, size_t capacity, uint64_t bucket)
{
    for (size_t i = bucket;; i++) {
        uint64_t *word = &words[i & (capacity - 1)];
        if ((*word & BUCKET_MASK) == bucket || !*word)
            return word;
    }
}

static bool grow_histogram(Slot *slot)
{
    uint32_t capacity = slot->capacity ? 4 * slot->capacity : 2;
    uint64_t *words = calloc(capacity, sizeof *words);
    if (!words)
        return false;
    for (size_t i = 0; i < slot->capacity; i++)
        if (slot->words[i])
            *find_word(words, capacity, slot->words[i] & BUCKET_MASK) = slot->words[i];
    free(slot->words);
    slot->words = words;
    slot->capacity = capacity;
    return true;
}

static inline bool add_call(Accumulator *self, size_t index, int64_t time_ns)
{
    size_t needed = (index + 1) * sizeof(Slot);
    if (needed > self->slots.size) {
        if (!reserve(&self->slots, needed - self->slots.size))
            return false;
        memset(self->slots.data + self->slots.size, 0, needed - self->slots.size);
        self->slots.size = needed;
    }
    Slot *slot = (Slot *)self->slots.data + index;
    bool first = slot->calls++ == slot->untimed;
    if (time_ns < 0) {
        slot->untimed++;
        return true;
    }
    if (4 * slot->used >= 3 * slot->capacity && !grow_histogram(slot))
        return false;
    uint64_t ns = (uint64_t)time_ns, bucket = bucket_of(ns);
    slot->total += ns;
    slot->squares_carry += __builtin_add_overflow(slot->squares, (uint128)ns * ns, &slot->squares);
    slot->min = first || ns < slot->min ? ns : slot->min;
    slot->max = ns > slot->max ? ns : slot->max;
    uint64_t *word = find_word(slot->words, slot->capacity, bucket);
    slot->used += !*word;
    *word = (*word | bucket) + (1 << BUCKET_BITS);
    return true;
}

/* Returns NULL, or the type of the exception to raise. */
static PyObject *add_calls(Accumulator *self, const Py_buffer *slots, const Py_buffer *ids, const Py_buffer *times,
                           int64_t above_ns, Buffer *slow)
{
    const int64_t *slot_of = slots->buf, *id_of = ids->buf, *time_of = times->buf;
    int64_t count = (int64_t)length_of(ids);
    size_t id_count = length_of(slots);
    if (length_of(times) != length_of(ids))
        return PyExc_IndexError;
    for (int64_t i = 0; i < count; i++) {
        if ((uint64_t)id_of[i] >= id_count || slot_of[id_of[i]] > UINT32_MAX)
            return PyExc_IndexError;
        int64_t slot = slot_of[id_of[i]];
        if (slot < 0)
            continue;
        if (!add_call(self, (size_t)slot, time_of[i]) || (time_of[i] > above_ns && !append(slow, &i, sizeof i)))
            return PyExc_MemoryError;
    }
    return NULL;
}

static PyObject *fold(Accumulator *self, PyObject *args)
{
    Py_buffer slots, ids, times;
    long long above_ns;
    Buffer slow = {0};
    PyObject *error;
    if (!PyArg_ParseTuple(args, "y*y*y*L", &slots, &ids, &times, &above_ns))
        return NULL;
    Py_BEGIN_ALLOW_THREADS
    error = add_calls(self, &slots, &ids, &times, above_ns, &slow);
    Py_END_ALLOW_THREADS
    PyObject *result = error ? PyErr_Format(error, "cannot fold these columns") : column_from(&slow);
    free(slow.data);
    PyBuffer_Release(&slots);
    PyBuffer_Release(&ids);
    PyBuffer_Release(&times);
    return result;
}

static PyObject *wide_integer(uint64_t carry, uint128 value)
{
    if (!carry && !(value >> 64))
        return PyLong_FromUnsignedLongLong((uint64_t)value);
    char digits[3 * 16 + 1];
    snprintf(digits, sizeof digits, "%llx%016llx%016llx", (unsigned long long)carry, (unsigned long long)(value >> 64),
             (unsigned long long)value);
    return PyLong_FromString(digits, NULL, 16);
}

static PyObject *histogram_of(const Slot *slot)
{
    uint64_t words[1 << BUCKET_BITS];
    size_t count = 0;
    for (size_t i = 0; i < slot->capacity; i++)
        if (slot->words[i])
            words[count++] = slot->words[i];
    static PyObject *of_one_call[1 << BUCKET_BITS]; /* shared, for the sake of a million shapes */
    PyObject **shared = count == 1 && *words >> BUCKET_BITS == 1 ? &of_one_call[*words & BUCKET_MASK] : NULL;
    if (shared && *shared)
        return Py_NewRef(*shared);
    PyObject *histogram = PyBytes_FromStringAndSize((const char *)words, (Py_ssize_t)(count * sizeof *words));
    if (shared)
        *shared = Py_XNewRef(histogram);
    return histogram;
}

static PyObject *row_of(PyTypeObject *type, PyObject *head, const Slot *slot)
{
    if (!PyTuple_Check(head))
        return PyErr_Format(PyExc_TypeError, "a head must be a tuple");
    PyObject *total = wide_integer(0, slot->total);
    PyObject *fields[] = {
        wide_integer(0, slot->calls),
        wide_integer(0, slot->untimed),
        total,
        slot->min == slot->total ? Py_XNewRef(total) : wide_integer(0, slot->min),
        slot->max == slot->total ? Py_XNewRef(total) : wide_integer(0, slot->max),
        wide_integer(slot->squares_carry, slot->squares),
        histogram_of(slot),
    };
    Py_ssize_t size = PyTuple_GET_SIZE(head), field_count = Py_ARRAY_LENGTH(fields);
    PyObject *row = PyErr_Occurred() ? NULL : type->tp_alloc(type, size + field_count);
    for (Py_ssize_t i = 0; row && i < size; i++)
        PyTuple_SET_ITEM(row, i, Py_NewRef(PyTuple_GET_ITEM(head, i)));
    for (Py_ssize_t i = 0; i < field_count; i++) {
        if (row)
            PyTuple_SET_ITEM(row, size + i, fields[i]);
        else
            Py_XDECREF(fields[i]);
    }
    return row;
}

/* Free the first `count` slots, and move the others up. */
static void discard(Accumulator *self, size_t count)
{
    Buffer *slots = &self->slots;
    for (size_t i = 0; i < count; i++)
        free(((Slot *)slots->data)[i].words);
    slots->size -= count * sizeof(Slot);
    if (!slots->size) {
        free(slots->data);
        *slots = (Buffer){0};
        return;
    }
    memmove(slots->data, slots->data + count * sizeof(Slot), slots->size);
    char *smaller = realloc(slots->data, slots->size);
    if (smaller)
        *slots = (Buffer){smaller, slots->size, slots->size};
}

static inline size_t slot_count(const Accumulator *self) { return self->slots.size / sizeof(Slot); }

static PyObject *drain(Accumulator *self, PyObject *args)
{
    PyObject *heads, *head;
    PyTypeObject *type;
    if (!PyArg_ParseTuple(args, "OO!", &heads, &PyType_Type, &type))
        return NULL;
    if (!PyType_IsSubtype(type, &PyTuple_Type))
        return PyErr_Format(PyExc_TypeError, "rows must be tuples");
    if (!(heads = PyObject_GetIter(heads)))
        return NULL;
    PyObject *rows = PyList_New(0);
    for (size_t i = 0; !PyErr_Occurred() && i < slot_count(self) && (head = PyIter_Next(heads)); i++) {
        if (i > 1000 && 2 * i > slot_count(self)) { /* the rows need the memory */
            discard(self, i);
            i = 0;
        }
        const Slot *slot = (const Slot *)self->slots.data + i;
        PyObject *row = slot->calls ? row_of(type, head, slot) : NULL;
        if (row)
            PyList_Append(rows, row);
        Py_XDECREF(row);
        Py_DECREF(head);
    }
    if (PyErr_Occurred())
        Py_CLEAR(rows);
    Py_DECREF(heads);
    discard(self, slot_count(self));
    return rows;
}

static void dealloc(Accumulator *self)
{
    discard(self, slot_count(self));
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef methods[] = {
    {"fold", (PyCFunction)fold, METH_VARARGS, NULL},
    {"drain", (PyCFunction)drain, METH_VARARGS, NULL},
    {0},
};

PyTypeObject AccumulatorType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "mkltrace.arrays._native.Accumulator",
    .tp_basicsize = sizeof(Accumulator),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = PyType_GenericNew,
    .tp_dealloc = (destructor)dealloc,
    .tp_methods = methods,
};
