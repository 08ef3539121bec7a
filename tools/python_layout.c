/* Print the line of mkltrace/tracer/c/python_layouts.inc for the Python whose headers it is compiled with:
 *
 *     cc -I "$(python3.14 -c 'import sysconfig; print(sysconfig.get_path("include"))')" tools/python_layout.c && ./a.out
 *
 * The numbers are the fields of Layout in python.c. They are the same on x86-64 and aarch64.
 */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>

#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#define ABSENT -1
#define AT(type, field) (int)offsetof(type, field)

#ifdef Py_GIL_DISABLED
#define IS_FREE_THREADED 1
#else
#define IS_FREE_THREADED 0
#endif

#if PY_MINOR_VERSION == 10
#define CODE_SIZE (int)sizeof(PyCodeObject)
#define STATE ABSENT, AT(PyThreadState, frame)
#define FRAME AT(PyFrameObject, f_back), AT(PyFrameObject, f_code), AT(PyFrameObject, f_lasti)
#define BYTECODE ABSENT
#define NAME AT(PyCodeObject, co_name)
#define LOCALS AT(PyFrameObject, f_localsplus)
#else
#define CODE_SIZE AT(PyCodeObject, co_code_adaptive)
#define BYTECODE AT(PyCodeObject, co_code_adaptive)
#define NAME AT(PyCodeObject, co_qualname)
#define LOCALS AT(_PyInterpreterFrame, localsplus)
#endif

#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
#define STATE AT(PyThreadState, cframe), AT(_PyCFrame, current_frame)
#define FRAME AT(_PyInterpreterFrame, previous), AT(_PyInterpreterFrame, f_code), AT(_PyInterpreterFrame, prev_instr)
#elif PY_MINOR_VERSION >= 13
#define STATE ABSENT, AT(PyThreadState, current_frame)
#define FRAME AT(_PyInterpreterFrame, previous), AT(_PyInterpreterFrame, f_executable), AT(_PyInterpreterFrame, instr_ptr)
#endif

#if IS_FREE_THREADED && PY_MINOR_VERSION >= 14
#define BYTECODE_INDEX AT(_PyInterpreterFrame, tlbc_index)
#define BYTECODES AT(PyCodeObject, co_tlbc)
#else
#define BYTECODE_INDEX ABSENT
#define BYTECODES ABSENT
#endif

static int state_of(PyASCIIObject string)
{
    int bits;
    memcpy(&bits, &string.state, sizeof bits);
    return bits;
}

int main(void)
{
    int fields[] = {
        PY_MINOR_VERSION, IS_FREE_THREADED, CODE_SIZE,
        AT(PyObject, ob_type), AT(PyTypeObject, tp_basicsize), AT(PyTypeObject, tp_dealloc),
        STATE,
        FRAME, BYTECODE_INDEX,
        BYTECODE, BYTECODES, AT(PyCodeObject, co_filename), NAME, AT(PyCodeObject, co_firstlineno),
        AT(PyCodeObject, co_linetable),
        AT(PyVarObject, ob_size), AT(PyBytesObject, ob_sval),
        AT(PyASCIIObject, length), AT(PyASCIIObject, state), sizeof(PyASCIIObject), sizeof(PyCompactUnicodeObject),
        state_of((PyASCIIObject){.state.compact = 1}), state_of((PyASCIIObject){.state.ascii = 1}),
        state_of((PyASCIIObject){.state.kind = 1}),
        AT(PyThreadState, thread_id), LOCALS, AT(PyTupleObject, ob_item),
    };
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        printf("%s%d", i ? ", " : "{", fields[i]);
    printf("},\n");
}
