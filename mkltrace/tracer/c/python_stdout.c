/* Python keeps printed text in a buffer of its own until kilobytes have gathered. To see a marker at its true time,
 * the tracer stands between print and the method `write` of text files. It uses only Python's stable interface. */
#include "printing.h"
#include "python.h"
#include "python_objects.h"
#include "readers.h"

enum { SLOT_OF_METHODS = 64 }; /* Py_tp_methods */

static void *python_stdout;
static void *(*write_text)(void *file, void *text);
static const char *(*as_utf8)(void *text, ssize_t *size);
static void (*clear_error)(void);

static void *copy_and_write(void *file, void *text)
{
    if (file == python_stdout) {
        int program_errno = errno;
        ssize_t size;
        const char *bytes = as_utf8(text, &size);
        if (bytes)
            copy_python_text(bytes, (size_t)size);
        else
            clear_error(); /* `write` raises its own */
        errno = program_errno;
    }
    return write_text(file, text);
}

/* The interpreter calls this, with its lock held. */
static int wrap_write_method(void *unused)
{
    (void)unused;
    void *(*get_from_sys)(const char *) = find_python_name("PySys_GetObject");
    void *(*type_of)(void *) = find_python_name("PyObject_Type");
    Method *(*get_slot)(void *, int) = find_python_name("PyType_GetSlot");
    as_utf8 = find_python_name("PyUnicode_AsUTF8AndSize");
    clear_error = find_python_name("PyErr_Clear");
    if (write_text || !get_from_sys || !type_of || !get_slot || !as_utf8 || !clear_error)
        return 0;

    python_stdout = get_from_sys("__stdout__");
    Method *method = python_stdout ? get_slot(type_of(python_stdout), SLOT_OF_METHODS) : NULL;
    for (; method && method->name; method++)
        if (equal(method->name, "write") && method->flags == TAKES_ONE_OBJECT) {
            write_text = method->function;
            method->function = copy_and_write;
        }
    clear_error();
    return 0;
}

void watch_python_stdout(void)
{
    static bool is_asked_for;
    if (!is_asked_for && does_run_want(WANTS_ANYTHING))
        is_asked_for = call_with_the_gil_soon(wrap_write_method);
}
