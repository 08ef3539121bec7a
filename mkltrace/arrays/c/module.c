/* The extension's table of contents. */
#include "module.h"

static PyMethodDef functions[] = {
    {"take", take, METH_VARARGS, NULL},
    {"put", put, METH_VARARGS, NULL},
    {"mark_new", mark_new, METH_VARARGS, NULL},
    {"number_rows", number_rows, METH_VARARGS, NULL},
    {"totals_by", totals_by, METH_VARARGS, NULL},
    {"counts_below", counts_below, METH_VARARGS, NULL},
    {"sums", sums, METH_VARARGS, NULL},
    {"starts_in_turn", starts_in_turn, METH_VARARGS, NULL},
    {"values_in_force", values_in_force, METH_VARARGS, NULL},
    {"new_tuple", (PyCFunction)(void (*)(void))new_tuple, METH_FASTCALL, NULL},
    {"tune_malloc", tune_malloc, METH_NOARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_native", .m_size = -1, .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (module && !(add_type(module, &accumulator_spec) && add_type(module, &index_spec)))
        Py_CLEAR(module);
    return module;
}
