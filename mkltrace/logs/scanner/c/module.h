/* The parts of the extension that know Python. */
#ifndef MKLTRACE_MODULE_H
#define MKLTRACE_MODULE_H

#include "../../../arrays/c/columns.h"
#include "texts.h"

typedef struct {
    PyObject_HEAD
    Texts texts;
} TextsObject;

extern PyType_Spec texts_spec;   /* in texts_type.c */
extern PyType_Spec scanner_spec; /* in scanner_type.c */
extern PyTypeObject *texts_type, *memory_type; /* in module.c */

/* In memory_type.c. The result owns the block, which is freed at once if that fails. The size must not be 0. */
extern PyType_Spec memory_spec;
PyObject *memory_from(void *block, size_t size);

/* In integers.c. */
PyObject *split_integers(PyObject *module, PyObject *text);
PyObject *families_among(TextsObject *self, PyObject *args);

/* In whole_lines.c. */
PyObject *without_plain_calls(PyObject *module, PyObject *data);
PyObject *count_newlines(PyObject *module, PyObject *data);

#endif
