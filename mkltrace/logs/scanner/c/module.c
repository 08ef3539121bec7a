/* The extension's table of contents. scanner.h tells how it works. Twin: twin.py. */
#include "module.h"
#include "scanner.h"

static PyMethodDef functions[] = {
    {"split_integers", split_integers, METH_O, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_native", .m_size = -1, .m_methods = functions};

static bool fill(PyObject *module)
{
    bool has_types = PyModule_AddType(module, &TextsType) == 0 && PyModule_AddType(module, &ScannerType) == 0;
    return has_types && PyType_Ready(&MemoryType) == 0 && PyModule_AddIntMacro(module, FOLLOWING) == 0;
}

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill(module))
        Py_CLEAR(module);
    return module;
}
