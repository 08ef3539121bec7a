#include "python_objects.h"

#include "python.h"

enum { IS_IMMUTABLE = 1 << 8, IS_ON_THE_HEAP = 1 << 9, HAS_VECTORCALL = 1 << 11 }; /* Py_TPFLAGS_ */
enum { IS_AN_INT = 1 << 24, IS_A_LIST = 1 << 25, IS_A_TUPLE = 1 << 26, IS_A_STRING = 1 << 28 };

/* What follows the head of an object. The head's size depends on how Python was built. */
typedef struct {
    ssize_t size;
    const char *name;
    ssize_t basic_size, item_size;
    void *deallocate;
    ssize_t vectorcall_offset;
} TypeBody;

typedef struct {
    void *unused[7];
    struct {
        int kind;
        void *value;
    } *slots;
} DefinitionBody;

typedef struct {
    const void *data;
    int rank;
    const ssize_t *shape, *strides;
    Object *base, *dtype;
} ArrayBody;

typedef struct {
    Object *scalar_type;
    char kind, type;
} DtypeBody;

typedef struct {
    const char *name;
    int type;
    ssize_t offset;
    int flags;
    const char *doc;
} Member; /* PyMemberDef */

#define BODY(type, object) ((type *)((char *)(object) + head_size))

static _Atomic size_t head_size; /* set last */
static Object *_Atomic array_type;

static struct {
    Object *PyBaseObject_Type, *PyModule_Type, *PyModuleDef_Type, *PyCFunction_Type, *_Py_NoneStruct;
    Object **PyExc_FloatingPointError, **PyExc_Warning;
    Object *(*PyImport_GetModuleDict)(void), *(*PyModule_GetDict)(Object *);
    const void *(*PyModule_GetDef)(Object *);
    Object *(*PyObject_GetAttrString)(Object *, const char *), *(*PyDict_GetItemString)(Object *, const char *);
    int (*PyDict_Next)(Object *, ssize_t *, Object **, Object **);
    int (*PyType_IsSubtype)(Object *, Object *), (*PyCallable_Check)(Object *), (*PyErr_ExceptionMatches)(Object *);
    unsigned long (*PyType_GetFlags)(Object *);
    void *(*PyType_GetSlot)(Object *, int);
    ssize_t (*PyTuple_Size)(Object *), (*PyList_Size)(Object *), (*PySequence_Size)(Object *);
    Object *(*PyTuple_GetItem)(Object *, ssize_t), *(*PyList_GetItem)(Object *, ssize_t);
    Object *(*PySequence_GetItem)(Object *, ssize_t), *(*PyErr_Occurred)(void);
    long (*PyLong_AsLong)(Object *);
    const char *(*PyUnicode_AsUTF8AndSize)(Object *, ssize_t *);
    void (*Py_DecRef)(Object *), (*PyErr_Clear)(void), (*PyEval_RestoreThread)(void *);
} api;

/* A program that embeds Python has its own copy of each variable that it names, and that copy is the one in use. */
void *find_python_name(const char *name)
{
    void *in_program = find_definition(&next_module(NULL)->image, name);
    return in_program ? in_program : find_definition(image_of_python(), name);
}

bool call_with_the_gil_soon(int (*function)(void *))
{
    int (*add_pending_call)(int (*)(void *), void *) = find_python_name("Py_AddPendingCall");
    return add_pending_call && add_pending_call(function, NULL) == 0;
}

#define FIND(name) (api.name = find_python_name(#name))

bool find_python_api(void)
{
    if (head_size || !image_of_python())
        return head_size;
    bool has_all = FIND(PyBaseObject_Type) && FIND(PyModule_Type) && FIND(PyModuleDef_Type) && FIND(PyCFunction_Type)
                   && FIND(_Py_NoneStruct) && FIND(PyExc_FloatingPointError) && FIND(PyExc_Warning)
                   && FIND(PyImport_GetModuleDict) && FIND(PyModule_GetDict) && FIND(PyModule_GetDef)
                   && FIND(PyObject_GetAttrString) && FIND(PyDict_GetItemString) && FIND(PyDict_Next)
                   && FIND(PyType_IsSubtype) && FIND(PyCallable_Check) && FIND(PyErr_ExceptionMatches)
                   && FIND(PyType_GetFlags) && FIND(PyTuple_Size) && FIND(PyList_Size) && FIND(PySequence_Size)
                   && FIND(PyTuple_GetItem) && FIND(PyList_GetItem) && FIND(PySequence_GetItem) && FIND(PyErr_Occurred)
                   && FIND(PyLong_AsLong) && FIND(PyUnicode_AsUTF8AndSize) && FIND(Py_DecRef) && FIND(PyErr_Clear)
                   && FIND(PyEval_RestoreThread) && FIND(PyType_GetSlot);
    head_size = has_all ? (size_t)size_of_instances(api.PyBaseObject_Type) : 0;
    return head_size;
}

int size_of_instances(Object *type)
{
    Object *size = type ? api.PyObject_GetAttrString(type, "__basicsize__") : NULL;
    int bytes = size ? (int)api.PyLong_AsLong(size) : 0;
    api.Py_DecRef(size);
    return bytes;
}

int offset_of_attribute(Object *type, const char *name)
{
    enum { SLOT_OF_MEMBERS = 72 }; /* Py_tp_members */
    const Member *member = type ? api.PyType_GetSlot(type, SLOT_OF_MEMBERS) : NULL;
    for (; member && member->name; member++)
        if (equal(member->name, name))
            return (int)member->offset;
    return 0;
}

void *deallocator_of(Object *type)
{
    enum { SLOT_OF_DEALLOCATOR = 52 }; /* Py_tp_dealloc */
    return api.PyType_GetSlot(type, SLOT_OF_DEALLOCATOR);
}

static Object *type_of(Object *object)
{
    return BODY(Object *, object)[-1];
}

static bool is_a(Object *object, Object *type)
{
    return object && (type_of(object) == type || api.PyType_IsSubtype(type_of(object), type));
}

static bool has_flag(Object *object, unsigned long flags)
{
    return object && api.PyType_GetFlags(type_of(object)) & flags;
}

/* Its methods are then none of the program's. */
static bool is_built_in(Object *object)
{
    return object && (has_flag(object, IS_IMMUTABLE) || !has_flag(object, IS_ON_THE_HEAP));
}

Object *loaded_modules(void)
{
    return api.PyImport_GetModuleDict();
}

Object *namespace_of(Object *module)
{
    return is_a(module, api.PyModule_Type) ? api.PyModule_GetDict(module) : NULL;
}

Object *global_of(const char *module_name, const char *name)
{
    Object *namespace = namespace_of(api.PyDict_GetItemString(loaded_modules(), module_name));
    return namespace ? api.PyDict_GetItemString(namespace, name) : NULL;
}

bool next_item(Object *dict, ssize_t *position, Object **key, Object **value)
{
    return dict && api.PyDict_Next(dict, position, key, value);
}

const void *definition_of(Object *module)
{
    return is_a(module, api.PyModule_Type) ? api.PyModule_GetDef(module) : NULL;
}

void **last_step_of(Object *definition)
{
    enum { EXECUTES = 2, EXECUTES_SINCE_3_15 = 85 }; /* Py_mod_exec */
    DefinitionBody *body = is_a(definition, api.PyModuleDef_Type) ? BODY(DefinitionBody, definition) : NULL;
    void **last = NULL;
    for (size_t i = 0; body && body->slots && body->slots[i].kind; i++)
        if (body->slots[i].kind == EXECUTES || body->slots[i].kind == EXECUTES_SINCE_3_15)
            last = &body->slots[i].value;
    return last;
}

Method *method_of(Object *function)
{
    return is_a(function, api.PyCFunction_Type) ? *BODY(Method *, function) : NULL;
}

void **vectorcall_of(Object *ufunc)
{
    const TypeBody *type = BODY(TypeBody, type_of(ufunc));
    if (!has_flag(ufunc, HAS_VECTORCALL) || !equal(type->name, "numpy.ufunc"))
        return NULL;
    void **place = (void **)((char *)ufunc + type->vectorcall_offset);
    return *place ? place : NULL;
}

bool is_callable(Object *object)
{
    return api.PyCallable_Check(object);
}

bool is_none(Object *object)
{
    return !object || object == api._Py_NoneStruct;
}

const char *text_of(Object *string)
{
    const char *text = has_flag(string, IS_A_STRING) ? api.PyUnicode_AsUTF8AndSize(string, NULL) : "";
    if (!text)
        api.PyErr_Clear();
    return text ? text : "";
}

Object *item_of(Object *list_or_tuple, ssize_t index)
{
    if (has_flag(list_or_tuple, IS_A_TUPLE))
        return index < api.PyTuple_Size(list_or_tuple) ? api.PyTuple_GetItem(list_or_tuple, index) : NULL;
    bool is_in_list = has_flag(list_or_tuple, IS_A_LIST) && index < api.PyList_Size(list_or_tuple);
    return is_in_list ? api.PyList_GetItem(list_or_tuple, index) : NULL;
}

Object *argument_of(const Arguments *arguments, size_t position, const char *name)
{
    if (position < arguments->count)
        return arguments->vector[position];
    Object *key, *value = item_of(arguments->tuple, (ssize_t)position);
    if (value)
        return value;
    for (ssize_t i = 0; (key = item_of(arguments->names, i)); i++)
        if (equal(text_of(key), name))
            return arguments->vector[arguments->count + (size_t)i];
    for (ssize_t i = 0; next_item(arguments->keywords, &i, &key, &value);)
        if (equal(text_of(key), name))
            return value;
    return NULL;
}

bool read_integer(Object *object, int64_t *number)
{
    if (!has_flag(object, IS_AN_INT) && !is_built_in(object))
        return false;
    *number = api.PyLong_AsLong(object);
    if (*number != -1 || !api.PyErr_Occurred())
        return true;
    api.PyErr_Clear();
    return false;
}

int read_integers(Object *sequence, int64_t *numbers, int capacity)
{
    ssize_t count = is_built_in(sequence) ? api.PySequence_Size(sequence) : -1;
    bool is_read = count >= 0 && count <= capacity;
    for (ssize_t i = 0; is_read && i < count; i++) {
        Object *item = api.PySequence_GetItem(sequence, i);
        is_read = read_integer(item, &numbers[i]);
        api.Py_DecRef(item);
    }
    if (!is_read)
        api.PyErr_Clear();
    return is_read ? (int)count : -1;
}

/* NumPy keeps the layout of an array within a major version, and 1 and 2 agree in what is read here. */
static Object *known_array_type(void)
{
    if (!array_type) {
        const char *version = text_of(global_of("numpy.version", "version"));
        if (starts_with(version, "1.") || starts_with(version, "2."))
            array_type = global_of("numpy", "ndarray");
    }
    return array_type;
}

bool read_array(Object *object, Array *array)
{
    if (!known_array_type() || !is_a(object, array_type))
        return false;
    const ArrayBody *body = BODY(ArrayBody, object);
    *array = (Array){body->data, body->rank, body->shape, BODY(DtypeBody, body->dtype)->type};
    return true;
}

bool overrides_ufuncs(Object *object)
{
    if (!object || !known_array_type() || type_of(object) == array_type)
        return false;
    Object *own = api.PyObject_GetAttrString(type_of(object), "__array_ufunc__");
    api.PyErr_Clear();
    Object *plain = api.PyObject_GetAttrString(array_type, "__array_ufunc__");
    api.Py_DecRef(own);
    api.Py_DecRef(plain);
    return own && own != plain;
}

bool is_raising_about_numbers(void)
{
    return api.PyErr_ExceptionMatches(*api.PyExc_FloatingPointError) || api.PyErr_ExceptionMatches(*api.PyExc_Warning);
}

void take_the_gil(void *thread_state)
{
    api.PyEval_RestoreThread(thread_state);
}
