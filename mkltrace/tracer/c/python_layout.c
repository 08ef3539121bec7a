#include "python_layout.h"

#include "python_objects.h"

enum { WORD = sizeof(void *) };

/* The offsets of 3.10 to 3.12, from their headers, in the order of Layout's fields. They are the same on x86-64 and
 * aarch64. Later versions publish theirs. */
static const Layout LISTED[] = {
    {10, 176, 8, 32, 48, -1, 24, 24, 32, 96, -1, -1, -1, 104, 112, 40, 120, 16, 32, 16, 32, 48, 72, 4, 176, 352, 24, 0},
    {11, 184, 8, 32, 48, 56, 8, 48, 32, 56, -1, 184, -1, 112, 128, 72, 136, 16, 32, 16, 32, 48, 72, 4, 152, 72, 24, 0},
    {12, 192, 8, 32, 48, 56, 0, 8, 0, 56, -1, 192, -1, 112, 128, 68, 136, 16, 32, 16, 32, 40, 56, 4, 136, 72, 24, 0},
};

bool find_listed_layout(Layout *layout, int minor_version)
{
    const void *code_type = find_python_name("PyCode_Type");
    for (const Layout *row = LISTED; code_type && row < LISTED + COUNT_OF(LISTED); row++)
        if (row->minor_version == minor_version) {
            *layout = *row;
            layout->code_type = code_type;
            return FIELD(long, code_type, row->type_size) == row->code_size; /* not so in a build with other fields */
        }
    return false;
}

/* _Py_DebugOffsets, at the start of _PyRuntime, is a list of numbers without names: for each structure its size, and
 * then offsets in it. Every version adds numbers in the middle, so a group is known by how it starts, not by where. */
enum { HEADER_WORDS = 3, MAX_PUBLISHED_WORDS = 512, MAX_STRUCTURE = 1 << 12 };

typedef struct {
    uint64_t size, previous, next, interpreter, current_frame;
} ThreadGroup;

typedef struct {
    uint64_t size, previous, executable, instruction, locals, owner, stack_pointer, bytecode_index;
} FrameGroup;

typedef struct {
    uint64_t size, file;
} CodeGroup;

typedef struct {
    uint64_t size, state, length, ascii_size;
} StringGroup;

static bool starts_threads(const void *words, const Layout *layout)
{
    (void)layout;
    const ThreadGroup *group = words;
    bool has_links = group->previous == 0 && group->next == WORD && group->interpreter == 2 * WORD;
    return has_links && group->current_frame < group->size;
}

static bool starts_frames(const void *words, const Layout *layout)
{
    (void)layout;
    const FrameGroup *group = words;
    uint64_t end = group->locals;
    return group->size == end + WORD && group->previous < end && group->executable < end && group->instruction < end;
}

static bool starts_code(const void *words, const Layout *layout)
{
    const CodeGroup *group = words;
    return group->size == (uint64_t)layout->code_size + WORD && group->file == (uint64_t)layout->code_file;
}

static bool starts_strings(const void *words, const Layout *layout)
{
    const StringGroup *group = words;
    bool has_length = group->length == (uint64_t)layout->string_length;
    return has_length && group->length < group->state && group->state < group->ascii_size
           && group->size == group->ascii_size + 3 * WORD;
}

static const void *find_group(const uint64_t *from, const uint64_t *end, bool (*starts)(const void *, const Layout *),
                              const Layout *layout)
{
    for (const uint64_t *words = from; words && words < end; words++)
        if (*words < MAX_STRUCTURE && starts(words, layout))
            return words;
    return NULL;
}

/* Reads the offsets that type objects expose by name. */
static bool ask_types(Layout *layout)
{
    Object *code_type = find_python_name("PyCode_Type");
    int head_size = size_of_instances(find_python_name("PyBaseObject_Type"));
    layout->code_type = code_type;
    layout->code_size = layout->code_bytecode = size_of_instances(code_type);
    layout->code_file = offset_of_attribute(code_type, "co_filename");
    layout->code_name = offset_of_attribute(code_type, "co_qualname");
    layout->code_first_line = offset_of_attribute(code_type, "co_firstlineno");
    layout->code_line_table = offset_of_attribute(code_type, "co_linetable");
    layout->object_type = head_size - WORD;
    layout->type_size = head_size + 2 * WORD;
    layout->type_dealloc = head_size + 4 * WORD;
    layout->bytes_size = layout->string_length = head_size;
    layout->bytes_data = size_of_instances(find_python_name("PyBytes_Type")) - 1; /* that counts the final zero */
    layout->tuple_items = size_of_instances(find_python_name("PyTuple_Type"));
    return layout->code_size && layout->code_file && layout->code_name && layout->code_first_line
           && layout->code_line_table && layout->bytes_data > 0
           && FIELD(void *, code_type, layout->type_dealloc) == deallocator_of(code_type);
}

/* It is the field of the thread's state that holds pthread_self. */
static bool find_thread_id(Layout *layout, const uint64_t *group, const uint64_t *end)
{
    const void *(*this_state)(void) = find_python_name("PyGILState_GetThisThreadState");
    const void *state = this_state();
    for (const uint64_t *offset = group + 1; state && offset < end; offset++)
        if (*offset < *group && *offset % WORD == 0 && FIELD(pthread_t, state, *offset) == pthread_self()) {
            layout->state_thread = (int)*offset;
            return true;
        }
    return false;
}

/* A free-threaded build may keep a copy of the bytecode for each thread. Their offset follows that of the original.
 * The trial cannot tell, as the main thread uses the original. So the code and the frame must agree. */
static bool find_bytecode_copies(Layout *layout, const FrameGroup *frames, const uint64_t *code, const uint64_t *end)
{
    while (code < end && *code != (uint64_t)layout->code_bytecode)
        code++;
    bool has_copies = code[1] > (uint64_t)layout->object_type + WORD && code[1] < (uint64_t)layout->code_size;
    bool has_index = frames->bytecode_index && frames->bytecode_index < frames->locals;
    layout->code_bytecodes = has_copies ? (int)code[1] : ABSENT;
    layout->frame_bytecode_index = has_index ? (int)frames->bytecode_index : ABSENT;
    return has_copies == has_index;
}

bool find_published_layout(Layout *layout, int minor_version)
{
    *layout = (Layout){.minor_version = minor_version, .state_cframe = ABSENT};
    const uint64_t *words = find_python_name("_PyRuntime");
    if (!words || memcmp(words, "xdebugpy", WORD) != 0 || !find_python_api() || !ask_types(layout))
        return false;

    const uint64_t *end = words + MAX_PUBLISHED_WORDS;
    const ThreadGroup *threads = find_group(words + HEADER_WORDS, end, starts_threads, layout);
    const FrameGroup *frames = find_group((const void *)threads, end, starts_frames, layout);
    const CodeGroup *code = find_group((const void *)frames, end, starts_code, layout);
    const StringGroup *strings = find_group((const void *)code, end, starts_strings, layout);
    if (!strings)
        return false;

    layout->current_frame = (int)threads->current_frame;
    layout->frame_previous = (int)frames->previous;
    layout->frame_code = (int)frames->executable;
    layout->frame_instruction = (int)frames->instruction;
    layout->frame_locals = (int)frames->locals;
    layout->string_state = (int)strings->state;
    layout->ascii_data = (int)strings->ascii_size;
    layout->unicode_data = (int)strings->size - WORD; /* all but the pointer to text that lies elsewhere */
    return find_bytecode_copies(layout, frames, (const void *)code, (const void *)strings)
           && find_thread_id(layout, (const void *)threads, (const void *)frames);
}
