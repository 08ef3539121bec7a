/* The extension's table of contents. scanner.h tells how it works. Twin: twin.py. */
#include "module.h"
#include "scanner.h"

static PyMethodDef functions[] = {
    {"split_integers", split_integers, METH_O, NULL},
    {"without_plain_calls", without_plain_calls, METH_O, NULL},
    {"count_newlines", count_newlines, METH_O, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_native", .m_size = -1, .m_methods = functions};

PyTypeObject *texts_type, *memory_type;

static bool fill(PyObject *module)
{
    texts_type = add_type(module, &texts_spec);
    memory_type = texts_type ? (PyTypeObject *)PyType_FromSpec(&memory_spec) : NULL;
    return memory_type && add_type(module, &scanner_spec) && PyModule_AddIntMacro(module, FOLLOWING) == 0;
}

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill(module))
        Py_CLEAR(module);
    return module;
}
