#include "python_trial.h"

#include "python_objects.h"
#include "trampoline.h"

/* Its stack has a generator and a frame for C code, and its line tables have short and long entries. It uses no
 * built-in, which the program may have replaced, and no name beyond ASCII, for which Python would import a module. */
#define FILE_NAME "<mkltrace>"
#define BLANK_LINES "\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n"
static const char PROGRAM[] = "def outer(first):\n"
                              "    def inner():\n"
                              "        try:\n"
                              "            yield look(\n" BLANK_LINES BLANK_LINES
                              "                first)\n"
                              "        finally:\n"
                              "\n"
                              "            last = first + first\n"
                              "    return [*inner()]\n"
                              "outer(1)\n";
static const char ITS_STACK[] = "\t" FILE_NAME "\t4\touter.<locals>.inner"
                                "\t" FILE_NAME "\t49\touter"
                                "\t" FILE_NAME "\t50\t<module>";

static const struct {
    const char *text;
    unsigned state;
} SAMPLES[] = {
    {"in ASCII", 1 | IS_COMPACT | IS_ASCII},
    {"größe", 1 | IS_COMPACT},
    {"数値", 2 | IS_COMPACT},
    {"a 🙂", 4 | IS_COMPACT},
};

static struct {
    void *(*PyGILState_GetThisThreadState)(void);
    void (*PyThreadState_EnterTracing)(void *), (*PyThreadState_LeaveTracing)(void *);
    Object *(*Py_CompileString)(const char *, const char *, int), *(*PyEval_EvalCode)(Object *, Object *, Object *);
    Object *(*PyCMethod_New)(Method *, Object *, Object *, Object *), *(*Py_BuildValue)(const char *, ...);
    Object *(*PyUnicode_FromString)(const char *);
    int (*PyCode_Addr2Line)(const void *, int);
    void (*Py_DecRef)(Object *), (*PyDict_Clear)(Object *), (*PyErr_Clear)(void);
} api;

static const Layout *candidate;
static bool has_read_the_stack;

#define FIND(name) (api.name = find_python_name(#name))

static bool find_api(void)
{
    return FIND(PyGILState_GetThisThreadState) && FIND(PyThreadState_EnterTracing) && FIND(PyThreadState_LeaveTracing)
           && FIND(Py_CompileString) && FIND(PyEval_EvalCode) && FIND(PyCMethod_New) && FIND(Py_BuildValue)
           && FIND(PyUnicode_FromString) && FIND(PyCode_Addr2Line) && FIND(Py_DecRef) && FIND(PyDict_Clear)
           && FIND(PyErr_Clear);
}

static bool has_word(const void *object, long offset)
{
    uintptr_t address = (uintptr_t)object + (uintptr_t)offset;
    return object && address % sizeof(void *) == 0 && is_readable_now((const void *)address);
}

/* Only the bits that are sought tell: Python leaves the unused ones as it finds them. */
static unsigned kind_unit_of(const Layout *layout, Object *const *samples)
{
    for (unsigned unit = 1; unit && layout->string_state % sizeof(unsigned) == 0; unit *= 2) {
        size_t matches = 0;
        for (size_t i = 0; i < COUNT_OF(SAMPLES); i++) {
            unsigned state = FIELD(unsigned, samples[i], layout->string_state) / unit;
            matches += (state & (WIDTH | IS_COMPACT | IS_ASCII)) == SAMPLES[i].state;
        }
        if (matches == COUNT_OF(SAMPLES))
            return unit;
    }
    return 0;
}

static bool reads_strings(Layout *layout)
{
    Object *samples[COUNT_OF(SAMPLES)];
    bool has_all = true;
    for (size_t i = 0; i < COUNT_OF(SAMPLES); i++)
        has_all &= (samples[i] = api.PyUnicode_FromString(SAMPLES[i].text)) != NULL;
    layout->kind_unit = has_all ? kind_unit_of(layout, samples) : 0;
    bool is_right = layout->kind_unit;
    for (size_t i = 0; i < COUNT_OF(SAMPLES); i++) {
        char buffer[32];
        Text field = TEXT_IN(buffer);
        if (is_right) {
            add_string(&field, layout, samples[i]);
            is_right = equal(as_string(&field) + 1, SAMPLES[i].text);
        }
        api.Py_DecRef(samples[i]);
    }
    return is_right;
}

static bool reads_every_line(const Layout *layout, const void *code)
{
    long size = CODE_UNIT * FIELD(long, code, layout->bytes_size);
    for (int offset = 0; offset < size; offset += CODE_UNIT)
        if (line_at(layout, code, offset) != api.PyCode_Addr2Line(code, offset))
            return false;
    return size > 0;
}

/* A free-threaded Python has a copy of the bytecode for each thread. Checks that the first is the code's own. */
static bool finds_bytecode(const Layout *layout, const void *frame, const void *code)
{
    if (layout->code_bytecodes == ABSENT)
        return true;
    if (!has_word(code, layout->code_bytecodes))
        return false;
    const char *const *copies = FIELD(void *, code, layout->code_bytecodes);
    return has_word(copies, 0) && has_word(copies, sizeof *copies)
           && copies[1] == (const char *)code + layout->code_bytecode
           && layout->frame_bytecode_index % sizeof(int) == 0 && has_word(frame, layout->frame_locals);
}

/* Whether every pointer that the tracer would follow from this frame leads somewhere. */
static bool is_safe_to_walk(const Layout *layout, const void *frame)
{
    enum { KNOWN_FRAMES = 3 };
    int code_count = 0;
    for (int depth = 0; frame && depth < MAX_FRAMES; depth++, frame = FIELD(void *, frame, layout->frame_previous)) {
        if (!has_word(frame, layout->frame_code) || !has_word(frame, layout->frame_previous)
            || !has_word(frame, layout->frame_instruction))
            return false;
        const void *executable = executable_of(layout, frame);
        if (executable && !has_word(executable, layout->object_type))
            return false;
        const void *code = code_of(layout, frame);
        if (code && !finds_bytecode(layout, frame, code))
            return false;
        if (code && ++code_count <= KNOWN_FRAMES && !reads_every_line(layout, code))
            return false;
    }
    return true;
}

static Object *look(Object *self, Object *argument)
{
    (void)self, (void)argument;
    const void *state = api.PyGILState_GetThisThreadState();
    bool has_frame = has_word(state, candidate->current_frame);
    const void *frame = has_frame ? FIELD(void *, state, candidate->current_frame) : NULL;
    char buffer[sizeof ITS_STACK]; /* which cuts off the program's own frames */
    Text stack = TEXT_IN(buffer);
    if (is_safe_to_walk(candidate, frame))
        add_frames(&stack, candidate, frame);
    has_read_the_stack = equal(as_string(&stack), ITS_STACK);
    return api.Py_BuildValue("");
}

static Verdict run_the_program(void)
{
    enum { STATEMENTS = 257 }; /* Py_file_input */
    static Method LOOK = {"look", look, TAKES_ONE_OBJECT, NULL};
    Object *globals = api.Py_BuildValue("{sN}", "look", api.PyCMethod_New(&LOOK, NULL, NULL, NULL));
    Object *code = globals ? api.Py_CompileString(PROGRAM, FILE_NAME, STATEMENTS) : NULL;
    if (!code) {
        api.PyErr_Clear();
        api.Py_DecRef(globals);
        return MISFITS;
    }
    has_read_the_stack = false;
    Object *result = api.PyEval_EvalCode(code, globals, globals);
    api.PyDict_Clear(globals); /* it is in a cycle with its function */
    api.Py_DecRef(globals);
    api.Py_DecRef(code);
    api.Py_DecRef(result);
    return !result ? INTERRUPTED : has_read_the_stack ? FITS : MISFITS;
}

Verdict try_layout(Layout *layout)
{
    if (!find_api())
        return MISFITS;
    if (!reads_strings(layout)) {
        api.PyErr_Clear();
        return MISFITS;
    }
    void *state = api.PyGILState_GetThisThreadState();
    candidate = layout;
    api.PyThreadState_EnterTracing(state); /* hides it from debuggers and profilers */
    Verdict verdict = run_the_program();
    api.PyThreadState_LeaveTracing(state);
    return verdict;
}
