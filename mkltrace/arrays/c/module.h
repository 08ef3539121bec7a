/* What the files of this extension give each other. Twin: twin.py, which says what each does. */
#ifndef MKLTRACE_ARRAYS_MODULE_H
#define MKLTRACE_ARRAYS_MODULE_H

#include "columns.h"
#include "tuples.h"

/* In columns.c. */
PyObject *take(PyObject *module, PyObject *args);
PyObject *put(PyObject *module, PyObject *args);
PyObject *mark_new(PyObject *module, PyObject *args);
PyObject *number_rows(PyObject *module, PyObject *args);
PyObject *totals_by(PyObject *module, PyObject *args);
PyObject *counts_below(PyObject *module, PyObject *args);
PyObject *sums(PyObject *module, PyObject *args);
PyObject *starts_in_turn(PyObject *module, PyObject *args);
PyObject *values_in_force(PyObject *module, PyObject *args);
PyObject *wide_integer(uint64_t carry, uint128 value); /* the carry is the bits above 128 */

/* In heap.c. */
PyObject *tune_malloc(PyObject *module, PyObject *args);

/* In tuples.c. */
PyObject *new_tuple(PyObject *module, PyObject *const *args, Py_ssize_t count);

extern PyType_Spec accumulator_spec; /* in accumulator.c */
extern PyType_Spec index_spec;       /* in index.c */

#endif
