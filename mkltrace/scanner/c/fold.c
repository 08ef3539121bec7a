/* Exact statistics of durations per slot, without the GIL. Twin: pure_fold.py. */
#include "native.h"

enum { SUB_BITS = 5, BUCKET_BITS = 11 };

typedef struct {
    uint128 total, squares;
    uint64_t squares_carry, calls, untimed, min, max;
} Slot;

/* One bucket of one slot's histogram. Most slots use a few buckets, so all share a hash table. */
typedef struct {
    uint64_t key; /* slot << BUCKET_BITS | bucket */
    uint64_t count; /* 0 where free */
} Bin;

typedef struct {
    PyObject_HEAD
    Buffer slots;
    Bin *bins;
    size_t bins_used, bin_capacity;
} Accumulator;

static inline uint64_t bucket_of(uint64_t ns)
{
    int shift = 63 - SUB_BITS - __builtin_clzll(ns | 1 << SUB_BITS);
    return ((uint64_t)shift << SUB_BITS) + (ns >> shift);
}

static inline Bin *find_bin(Bin *bins, size_t capacity, uint64_t key)
{
    for (size_t i = key * 0x9E3779B97F4A7C15u >> 32;; i++) {
        Bin *bin = &bins[i & (capacity - 1)];
        if (bin->key == key || !bin->count)
            return bin;
    }
}

static bool grow_bins(Accumulator *self)
{
    size_t capacity = self->bin_capacity ? 2 * self->bin_capacity : 1024;
    Bin *bins = calloc(capacity, sizeof *bins);
    if (!bins)
        return false;
    for (size_t i = 0; i < self->bin_capacity; i++)
        if (self->bins[i].count)
            *find_bin(bins, capacity, self->bins[i].key) = self->bins[i];
    free(self->bins);
    self->bins = bins;
    self->bin_capacity = capacity;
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
    if (2 * self->bins_used >= self->bin_capacity && !grow_bins(self))
        return false;

    Slot *slot = (Slot *)self->slots.data + index;
    bool first = slot->calls++ == slot->untimed;
    if (time_ns < 0) {
        slot->untimed++;
        return true;
    }
    uint64_t ns = (uint64_t)time_ns, key = index << BUCKET_BITS | bucket_of(ns);
    slot->total += ns;
    slot->squares_carry += __builtin_add_overflow(slot->squares, (uint128)ns * ns, &slot->squares);
    slot->min = first || ns < slot->min ? ns : slot->min;
    slot->max = ns > slot->max ? ns : slot->max;
    Bin *bin = find_bin(self->bins, self->bin_capacity, key);
    bin->key = key;
    self->bins_used += !bin->count++;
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

static PyObject *row_of(const Slot *slot, const uint64_t *histogram, size_t buckets)
{
    PyObject *total = wide_integer(0, slot->total);
    if (!total)
        return NULL;
    bool single = slot->calls == 1; /* a million such rows are worth sharing the integer */
    return Py_BuildValue("KKNNNNy#", (unsigned long long)slot->calls, (unsigned long long)slot->untimed, total,
                         single ? Py_NewRef(total) : wide_integer(0, slot->min),
                         single ? Py_NewRef(total) : wide_integer(0, slot->max),
                         wide_integer(slot->squares_carry, slot->squares), (const char *)histogram,
                         (Py_ssize_t)(buckets * sizeof *histogram));
}

/* Lay the histograms end to end, by a counting sort on the slot. Slot i then ends at ends[i]. */
static void sort_bins(const Accumulator *self, size_t slot_count, size_t *ends, uint64_t *packed)
{
    const Bin *end = self->bins + self->bin_capacity;
    for (const Bin *bin = self->bins; bin < end; bin++)
        if (bin->count)
            ends[(bin->key >> BUCKET_BITS) + 1]++;
    for (size_t i = 1; i < slot_count; i++)
        ends[i] += ends[i - 1];
    for (const Bin *bin = self->bins; bin < end; bin++)
        if (bin->count)
            packed[ends[bin->key >> BUCKET_BITS]++] = bin->count << BUCKET_BITS | (bin->key & ((1 << BUCKET_BITS) - 1));
}

static void clear(Accumulator *self)
{
    free(self->slots.data);
    free(self->bins);
    self->slots = (Buffer){0};
    self->bins = NULL;
    self->bins_used = self->bin_capacity = 0;
}

static PyObject *drain(Accumulator *self, PyObject *Py_UNUSED(args))
{
    size_t count = self->slots.size / sizeof(Slot);
    size_t *ends = calloc(count + 1, sizeof *ends);
    uint64_t *packed = calloc(self->bins_used + 1, sizeof *packed);
    PyObject *rows = ends && packed ? PyList_New((Py_ssize_t)count) : PyErr_NoMemory();
    if (rows && self->bins)
        sort_bins(self, count, ends, packed);
    for (size_t i = 0, start = 0; rows && i < count; start = ends[i++]) {
        PyObject *row = row_of((Slot *)self->slots.data + i, packed + start, ends[i] - start);
        if (row)
            PyList_SET_ITEM(rows, i, row);
        else
            Py_CLEAR(rows);
    }
    free(ends);
    free(packed);
    clear(self);
    return rows;
}

static void dealloc(Accumulator *self)
{
    clear(self);
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef methods[] = {
    {"fold", (PyCFunction)fold, METH_VARARGS, NULL},
    {"drain", (PyCFunction)drain, METH_NOARGS, NULL},
    {0},
};

PyTypeObject AccumulatorType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "mkltrace.scanner._native.Accumulator",
    .tp_basicsize = sizeof(Accumulator),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = PyType_GenericNew,
    .tp_dealloc = (destructor)dealloc,
    .tp_methods = methods,
};
