/* The class Accumulator: statistics in numbered slots. */
#include "module.h"
#include "statistics.h"

#include <stddef.h>

typedef struct {
    PyObject_HEAD
    Buffer slots; /* Slot */
} Accumulator;

static inline size_t slot_count(const Accumulator *self) { return self->slots.size / sizeof(Slot); }

static bool extend_to(Accumulator *self, size_t count)
{
    size_t extra = count * sizeof(Slot) - self->slots.size;
    if (!reserve(&self->slots, extra))
        return false;
    memset(self->slots.data + self->slots.size, 0, extra);
    self->slots.size += extra;
    return true;
}

/* Where calls come in no order, the statistics of each would miss the cache. To prefetch a non-address does no harm. */
enum { CALLS_AHEAD = 8 };

static inline void prefetch_statistics(const Slot *slots, size_t count, int64_t slot)
{
    if ((uint64_t)slot < count) {
        __builtin_prefetch((void *)(uintptr_t)slots[slot]);
        __builtin_prefetch((void *)(uintptr_t)(slots[slot] + offsetof(Statistics, used)));
    }
}

/* Returns NULL, or the type of the exception to raise. */
static PyObject *add_calls(Accumulator *self, const Py_buffer *slots, const Py_buffer *ids, const Py_buffer *times,
                           int64_t above_ns, Buffer *slow)
{
    const int64_t *slot_of = slots->buf, *id_of = ids->buf, *time_of = times->buf;
    size_t count = length_of(ids), id_count = length_of(slots);
    if (length_of(times) != count)
        return PyExc_IndexError;
    Slot *all_slots = (Slot *)self->slots.data; /* in locals, as any store might change the fields */
    size_t slot_limit = slot_count(self);
    for (size_t i = 0; i < count; i++) {
        if ((uint64_t)id_of[i] >= id_count)
            return PyExc_IndexError;
        int64_t slot = slot_of[id_of[i]];
        if (slot < 0)
            continue;
        if (i + CALLS_AHEAD < count && (uint64_t)id_of[i + CALLS_AHEAD] < id_count)
            prefetch_statistics(all_slots, slot_limit, slot_of[id_of[i + CALLS_AHEAD]]);
        int64_t time_ns = time_of[i];
        if (__builtin_expect((uint64_t)slot >= slot_limit, false)) {
            if (slot > UINT32_MAX || !extend_to(self, (size_t)slot + 1))
                return PyExc_MemoryError;
            all_slots = (Slot *)self->slots.data;
            slot_limit = slot_count(self);
        }
        if (!add_call(&all_slots[slot], time_ns))
            return PyExc_MemoryError;
        if (__builtin_expect(time_ns > above_ns, false) && !append(slow, &(int64_t){(int64_t)i}, sizeof(int64_t)))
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

enum { CALLS, UNTIMED, TOTAL, MIN, MAX, SQUARES, HISTOGRAM, FIELD_COUNT };

static PyObject *histogram_of(const Statistics *statistics)
{
    uint64_t words[1 << BUCKET_BITS];
    size_t count = 0;
    for (size_t i = 0; i < statistics->capacity; i++)
        if (statistics->words[i])
            words[count++] = statistics->words[i];
    return PyBytes_FromStringAndSize((const char *)words, (Py_ssize_t)(count * sizeof *words));
}

/* In both of these, a field that could not be made is NULL, with an exception set. */
static void fields_of_several(const Statistics *statistics, PyObject **fields)
{
    bool is_timed = statistics->calls > statistics->untimed;
    fields[CALLS] = wide_integer(0, statistics->calls);
    fields[UNTIMED] = wide_integer(0, statistics->untimed);
    fields[TOTAL] = wide_integer(0, statistics->total);
    fields[MIN] = wide_integer(0, is_timed ? statistics->min : 0);
    fields[MAX] = wide_integer(0, statistics->max);
    fields[SQUARES] = wide_integer(statistics->squares_carry, statistics->squares);
    fields[HISTOGRAM] = histogram_of(statistics);
}

static void fields_of_one(uint64_t ns, PyObject **fields)
{
    static PyObject *histograms[1 << BUCKET_BITS];
    uint64_t bucket = bucket_of(ns), word = 1 << BUCKET_BITS | bucket;
    if (!histograms[bucket])
        histograms[bucket] = PyBytes_FromStringAndSize((const char *)&word, sizeof word);
    fields[CALLS] = PyLong_FromLong(1);
    fields[UNTIMED] = PyLong_FromLong(0);
    fields[TOTAL] = wide_integer(0, ns);
    fields[MIN] = Py_XNewRef(fields[TOTAL]);
    fields[MAX] = Py_XNewRef(fields[TOTAL]);
    fields[SQUARES] = wide_integer(0, (uint128)ns * ns);
    fields[HISTOGRAM] = Py_XNewRef(histograms[bucket]);
}

/* A log prints a time with five digits at most, so many single calls took equally long. Their rows share their
 * numbers, which for a million shapes saves 60 MB. A hash table has a recent row for each time. */
enum { FEWEST_ALIKE_BITS = 6, MOST_ALIKE_BITS = 18, ALIKE_WAYS = 4 };
typedef struct {
    Slot slot;
    PyObject *row; /* which the list of rows keeps alive */
} Alike;

static PyObject *field_of(PyObject *row, int field) { return PyTuple_GetItem(row, Py_SIZE(row) - FIELD_COUNT + field); }

static Alike *ways_for(Alike *table, int bits, Slot slot)
{
    return &table[slot * 0x9E3779B97F4A7C15u >> (64 - bits) & ~(size_t)(ALIKE_WAYS - 1)];
}

/* The entry with that time, else a free one, else one to replace. */
static Alike *alike_for(Alike *table, int bits, Slot slot)
{
    Alike *ways = ways_for(table, bits, slot);
    for (int i = 0; i < ALIKE_WAYS; i++)
        if (ways[i].slot == slot || !ways[i].slot)
            return &ways[i];
    return ways;
}

/* A row that is alike is three cache misses away: its entry, its fields and their numbers. Each is fetched a few rows
 * after the one before. */
enum { STAGE = 4, STAGES = 3, CACHE_LINE = 64 };

static void prefetch_alike(Alike *table, int bits, const Slot *coming)
{
    __builtin_prefetch(ways_for(table, bits, coming[3 * STAGE]));
    uintptr_t row = (uintptr_t)alike_for(table, bits, coming[2 * STAGE])->row;
    __builtin_prefetch((void *)row);
    __builtin_prefetch((void *)(row + CACHE_LINE));
    const Alike *soon = alike_for(table, bits, coming[STAGE]);
    for (int i = TOTAL; soon->row && i <= SQUARES; i++)
        __builtin_prefetch(field_of(soon->row, i));
}

static PyObject *row_of(PyTypeObject *type, PyObject *head, Slot slot, Alike *alike)
{
    if (!PyTuple_Check(head))
        return PyErr_Format(PyExc_TypeError, "a head must be a tuple");
    Py_ssize_t size = PyTuple_Size(head);
    PyObject *row = empty_tuple_of(type, size + FIELD_COUNT);
    if (!row)
        return NULL;
    for (Py_ssize_t i = 0; i < size; i++)
        PyTuple_SetItem(row, i, Py_NewRef(PyTuple_GetItem(head, i)));

    PyObject *fields[FIELD_COUNT];
    if (!has_one_call(slot))
        fields_of_several(statistics_in(slot), fields);
    else if (alike->slot == slot)
        for (int i = 0; i < FIELD_COUNT; i++)
            fields[i] = Py_NewRef(field_of(alike->row, i));
    else {
        fields_of_one(only_time_ns(slot), fields);
        *alike = (Alike){slot, row};
    }
    for (int i = 0; i < FIELD_COUNT; i++)
        PyTuple_SetItem(row, size + i, fields[i]);
    if (PyErr_Occurred())
        Py_CLEAR(row);
    return row;
}

static void free_slots(Buffer slots)
{
    for (size_t i = 0; i < slots.size / sizeof(Slot); i++)
        free(statistics_in(((Slot *)slots.data)[i]));
    free(slots.data);
}

static Py_ssize_t count_with_calls(Buffer slots)
{
    Py_ssize_t count = 0;
    for (size_t i = 0; i < slots.size / sizeof(Slot); i++)
        count += ((Slot *)slots.data)[i] != 0;
    return count;
}

/* Each slot is emptied as it gets its row, which needs the memory. */
static bool fill_rows(PyObject *rows, PyTypeObject *type, PyObject *heads, Slot *slots, size_t count)
{
    int bits = FEWEST_ALIKE_BITS;
    while (bits < MOST_ALIKE_BITS && (count >> bits) > 1) /* an entry for every one or two rows */
        bits++;
    Alike *alike = calloc((size_t)1 << bits, sizeof *alike);
    if (!alike)
        PyErr_NoMemory();
    PyObject *head;
    Py_ssize_t row_count = 0;
    for (size_t i = 0; i < count && !PyErr_Occurred() && (head = PyIter_Next(heads)); i++) {
        if (i + STAGES * STAGE < count)
            prefetch_alike(alike, bits, &slots[i]);
        PyObject *row = slots[i] ? row_of(type, head, slots[i], alike_for(alike, bits, slots[i])) : NULL;
        if (row)
            PyList_SetItem(rows, row_count++, row);
        Py_DECREF(head);
        free(statistics_in(slots[i]));
        slots[i] = 0;
    }
    free(alike);
    for (size_t i = 0; i < count && !PyErr_Occurred(); i++)
        if (slots[i])
            PyErr_SetString(PyExc_IndexError, "a slot with calls has no head");
    return !PyErr_Occurred();
}

static PyObject *drain(Accumulator *self, PyObject *args)
{
    PyObject *heads, *type;
    if (!PyArg_ParseTuple(args, "OO", &heads, &type) || !check_tuple_type(type) || !(heads = PyObject_GetIter(heads)))
        return NULL;
    Buffer slots = self->slots;
    self->slots = (Buffer){0};
    PyObject *rows = PyList_New(count_with_calls(slots)); /* one that grew would leave 20 MB of its old selves behind */
    if (rows && !fill_rows(rows, (PyTypeObject *)type, heads, (Slot *)slots.data, slots.size / sizeof(Slot)))
        Py_CLEAR(rows);
    Py_DECREF(heads);
    free_slots(slots);
    return rows;
}

static void dealloc(Accumulator *self)
{
    free_slots(self->slots);
    free_instance(self);
}

static PyMethodDef methods[] = {
    {"fold", (PyCFunction)fold, METH_VARARGS, NULL},
    {"drain", (PyCFunction)drain, METH_VARARGS, NULL},
    {0},
};

static PyType_Slot type_slots[] = {
    {Py_tp_new, PyType_GenericNew},
    {Py_tp_dealloc, dealloc},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec accumulator_spec = {
    .name = "mkltrace.arrays._native.Accumulator",
    .basicsize = sizeof(Accumulator),
    .flags = Py_TPFLAGS_DEFAULT,
    .slots = type_slots,
};
