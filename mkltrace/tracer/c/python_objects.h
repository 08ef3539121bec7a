/* Read the program's Python objects, without Python's headers and without running any of the program's code.
 * Only for a thread that holds the GIL. Every reference that is returned is borrowed. */
#ifndef MKLTRACE_PYTHON_OBJECTS_H
#define MKLTRACE_PYTHON_OBJECTS_H

#include "base.h"

typedef struct Object Object;

enum { TAKES_A_TUPLE = 1, TAKES_KEYWORDS = 2, TAKES_ONE_OBJECT = 8, TAKES_A_VECTOR = 0x80 }; /* METH_ flags */

typedef struct {
    const char *name;
    void *function;
    int flags;
    const char *doc;
} Method; /* PyMethodDef */

typedef struct {
    const void *data;
    int rank;
    const ssize_t *shape;
    char type; /* dtype.char */
} Array;

/* The arguments of a call, in either of Python's conventions. */
typedef struct {
    Object *tuple, *keywords;
    Object *const *vector, *names;
    size_t count; /* of the positional ones in the vector */
} Arguments;

/* These two need no GIL, but an interpreter. */
void *find_python_name(const char *name);
bool call_with_the_gil_soon(int (*function)(void *)); /* in the main thread */

/* Before all that follows. False if the interpreter lacks a part of the stable interface. */
bool find_python_api(void);

/* The first two return 0 if the type does not tell. */
int size_of_instances(Object *type);
int offset_of_attribute(Object *type, const char *name);
void *deallocator_of(Object *type);

Object *loaded_modules(void);                                /* sys.modules */
Object *global_of(const char *module_name, const char *name); /* NULL if it has none, or is not imported */
Object *namespace_of(Object *module);
bool next_item(Object *dict, ssize_t *position, Object **key, Object **value);

const void *definition_of(Object *module); /* NULL unless it is the module of an extension */
void **last_step_of(Object *definition);   /* where it keeps the function that completes its module, or NULL */
Method *method_of(Object *function);       /* NULL unless it is a built-in function */
void **vectorcall_of(Object *ufunc);       /* where it keeps the function that a call goes to; NULL for no ufunc */

bool is_callable(Object *object);
bool is_none(Object *object);       /* NULL is too, as for an argument that was left out */
const char *text_of(Object *string); /* "" for anything else */
Object *argument_of(const Arguments *arguments, size_t position, const char *name);
Object *item_of(Object *list_or_tuple, ssize_t index);

/* These return false or -1 for an object of another kind. */
bool read_integer(Object *object, int64_t *number);
int read_integers(Object *sequence, int64_t *numbers, int capacity);
bool read_array(Object *object, Array *array);

bool overrides_ufuncs(Object *object);

/* Whether the exception that is being raised tells of overflow or the like, which NumPy raises after the work. */
bool is_raising_about_numbers(void);

void take_the_gil(void *thread_state);

#endif
