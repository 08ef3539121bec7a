/* Finds an item's place in a list. Unlike a dictionary it holds only hashes and places, in 8 bytes a slot. */
#include "module.h"

enum { FIRST_SLOT_COUNT = 8, ITEMS_AHEAD = 16 };

typedef struct {
    uint32_t hash;
    uint32_t place_plus_one; /* 0 where the slot is free */
} Slot;

typedef struct {
    PyObject_HEAD
    PyObject *items; /* it refers to no index, so there is no cycle to collect */
    Slot *slots;     /* open addressing; never more than half full */
    size_t slot_count, used;
} Index;

static bool grow(Index *self)
{
    size_t count = self->slot_count ? 2 * self->slot_count : FIRST_SLOT_COUNT;
    Slot *slots = calloc(count, sizeof *slots);
    if (!slots) {
        PyErr_NoMemory();
        return false;
    }
    for (size_t old = 0; old < self->slot_count; old++) {
        if (!self->slots[old].place_plus_one)
            continue;
        size_t i = self->slots[old].hash & (count - 1);
        while (slots[i].place_plus_one)
            i = (i + 1) & (count - 1);
        slots[i] = self->slots[old];
    }
    free(self->slots);
    self->slots = slots;
    self->slot_count = count;
    return true;
}

/* 1, 0, or -1 with an exception. */
static int is_at(Index *self, Slot slot, PyObject *item)
{
    PyObject *known = Py_XNewRef(PyList_GetItem(self->items, slot.place_plus_one - 1));
    int is_equal = known ? PyObject_RichCompareBool(known, item, Py_EQ) : -1;
    Py_XDECREF(known);
    return is_equal;
}

/* False with an exception. */
static bool hash_of(PyObject *item, uint32_t *hash)
{
    Py_hash_t full_hash = PyObject_Hash(item);
    *hash = (uint32_t)((uint64_t)full_hash * 0x9E3779B97F4A7C15u >> 32);
    return full_hash != -1;
}

/* The item's slot, or the free one where it belongs, with its hash filled in. NULL with an exception. */
static Slot *slot_by_hash(Index *self, PyObject *item, uint32_t hash)
{
    if (2 * self->used >= self->slot_count && !grow(self))
        return NULL;
    size_t i = hash & (self->slot_count - 1);
    for (; self->slots[i].place_plus_one; i = (i + 1) & (self->slot_count - 1)) {
        int is_found = self->slots[i].hash == hash ? is_at(self, self->slots[i], item) : 0;
        if (is_found)
            return is_found < 0 ? NULL : &self->slots[i];
    }
    self->slots[i].hash = hash;
    return &self->slots[i];
}

static Slot *slot_for(Index *self, PyObject *item)
{
    uint32_t hash;
    return hash_of(item, &hash) ? slot_by_hash(self, item, hash) : NULL;
}

/* False with an exception. */
static bool occupy(Index *self, Slot *slot, Py_ssize_t place)
{
    if (place < 0 || place >= UINT32_MAX) {
        PyErr_SetString(PyExc_ValueError, "a place must fit 32 bits");
        return false;
    }
    slot->place_plus_one = (uint32_t)place + 1;
    self->used++;
    return true;
}

static PyObject *setdefault(Index *self, PyObject *const *args, Py_ssize_t count)
{
    Py_ssize_t place = count == 2 ? PyLong_AsSsize_t(args[1]) : -1;
    if (place < 0)
        return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_ValueError, "setdefault takes an item and a place");
    Slot *slot = slot_for(self, args[0]);
    if (!slot || (!slot->place_plus_one && !occupy(self, slot, place)))
        return NULL;
    return PyLong_FromSize_t(slot->place_plus_one - 1);
}

/* All items are hashed first, with `places` as scratch, so that their slots can be prefetched. */
static bool fill_places(Index *self, PyObject *items, int64_t *places)
{
    Py_ssize_t count = PyTuple_Size(items);
    for (Py_ssize_t i = 0; i < count; i++) {
        uint32_t hash;
        if (!hash_of(PyTuple_GetItem(items, i), &hash))
            return false;
        places[i] = hash;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        if (i + ITEMS_AHEAD < count && self->slots)
            __builtin_prefetch(&self->slots[(size_t)places[i + ITEMS_AHEAD] & (self->slot_count - 1)]);
        PyObject *item = PyTuple_GetItem(items, i);
        Slot *slot = slot_by_hash(self, item, (uint32_t)places[i]);
        if (!slot)
            return false;
        Py_ssize_t end = PyList_Size(self->items);
        if (!slot->place_plus_one && (PyList_Append(self->items, item) < 0 || !occupy(self, slot, end)))
            return false;
        places[i] = slot->place_plus_one - 1;
    }
    return true;
}

static PyObject *add_all(Index *self, PyObject *sequence)
{
    PyObject *items = PySequence_Tuple(sequence);
    if (!items)
        return NULL;
    PyObject *places = PyBytes_FromStringAndSize(NULL, PyTuple_Size(items) * (Py_ssize_t)sizeof(int64_t));
    if (places && !fill_places(self, items, (int64_t *)PyBytes_AsString(places)))
        Py_CLEAR(places);
    Py_DECREF(items);
    return places;
}

static int contains(Index *self, PyObject *item)
{
    Slot *slot = slot_for(self, item);
    return slot ? slot->place_plus_one != 0 : -1;
}

static Py_ssize_t length(Index *self) { return (Py_ssize_t)self->used; }

static PyObject *new_index(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(by_name))
{
    PyObject *items;
    if (!PyArg_ParseTuple(args, "O!", &PyList_Type, &items))
        return NULL;
    Index *self = (Index *)PyType_GenericAlloc(type, 0);
    if (self)
        self->items = Py_NewRef(items);
    return (PyObject *)self;
}

static void dealloc(Index *self)
{
    Py_DECREF(self->items);
    free(self->slots);
    free_instance(self);
}

static PyMethodDef methods[] = {
    {"setdefault", (PyCFunction)(void (*)(void))setdefault, METH_FASTCALL, NULL},
    {"add_all", (PyCFunction)add_all, METH_O, NULL},
    {0},
};

static PyType_Slot type_slots[] = {
    {Py_tp_new, new_index},
    {Py_tp_dealloc, dealloc},
    {Py_tp_methods, methods},
    {Py_sq_length, length},
    {Py_sq_contains, contains},
    {0},
};

PyType_Spec index_spec = {
    .name = "mkltrace.arrays._native.Index",
    .basicsize = sizeof(Index),
    .flags = Py_TPFLAGS_DEFAULT,
    .slots = type_slots,
};
