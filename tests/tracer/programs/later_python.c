/* Preloaded, this makes Python publish other offsets, as a later version might. CHANGE says how. */
#define Py_BUILD_CORE 1
#include <Python.h>

#include <internal/pycore_runtime.h>

#pragma weak _PyRuntime

/* The last group, which the tracer does not need, makes room. */
static void insert_number(void *place)
{
    char *end = (char *)(&_PyRuntime.debug_offsets + 1);
    memmove((uint64_t *)place + 1, place, (size_t)(end - (char *)place) - sizeof(uint64_t));
    *(uint64_t *)place = 40;
}

__attribute__((constructor)) static void change(void)
{
    const char *change = getenv("CHANGE");
    if (!&_PyRuntime || !change)
        return;
    _Py_DebugOffsets *offsets = &_PyRuntime.debug_offsets;
    if (!strcmp(change, "more fields")) {
        insert_number(&offsets->thread_state.thread_id);
        insert_number(&offsets->runtime_state.finalizing);
    }
    if (!strcmp(change, "no frames"))
        offsets->interpreter_frame.size = 0;
    if (!strcmp(change, "wrong frame"))
        offsets->thread_state.current_frame = offsets->thread_state.native_thread_id;
    if (!strcmp(change, "wrong caller"))
        offsets->interpreter_frame.previous += sizeof(void *);
    if (!strcmp(change, "wrong instruction"))
        offsets->interpreter_frame.instr_ptr += sizeof(void *);
}
