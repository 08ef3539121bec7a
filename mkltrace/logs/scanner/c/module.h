/* The parts of the extension that know Python. */
#ifndef MKLTRACE_MODULE_H
#define MKLTRACE_MODULE_H

#include "../../../arrays/c/columns.h"
#include "texts.h"

typedef struct {
    PyObject_HEAD
    Texts texts;
} TextsObject;

extern PyTypeObject TextsType;   /* in texts_type.c */
extern PyTypeObject ScannerType; /* in scanner_type.c */

/* In memory_type.c. The result owns the block, which is freed at once if that fails. The size must not be 0. */
extern PyTypeObject MemoryType;
PyObject *memory_from(void *block, size_t size);

/* In integers.c. */
PyObject *split_integers(PyObject *module, PyObject *text);
PyObject *families_among(TextsObject *self, PyObject *args);

#endif
