/* This includes none of Python's headers, as one build must serve whatever Python the program runs. */
#include "python.h"

#include "facts.h"
#include "probe.h"
#include "threads.h"

enum { MAX_FRAMES = 256, MAX_NAME = 400, NO_LINE = -1, ABSENT = -1 };
enum { CODE_UNIT = 2, REFERENCE_TAGS = 3, DEATH_COUNTERS = 1 << 16 };

/* Offsets in the interpreter's structures. tools/python_layout.c prints them from a version's headers. */
typedef struct {
    int minor_version;
    bool is_free_threaded;
    int code_size; /* of the type; it differs in a build that these offsets do not fit */
    int object_type, type_size, type_dealloc;
    int state_cframe, current_frame;
    int frame_previous, frame_code, frame_instruction, frame_bytecode_index;
    int code_bytecode, code_bytecodes, code_file, code_name, code_first_line, code_line_table;
    int bytes_size, bytes_data;
    int string_length, string_state, ascii_data, unicode_data;
    unsigned compact_flag, ascii_flag, kind_unit; /* in a string's state */
    int state_thread, frame_locals, tuple_items;  /* for sampler/python_stacks.py, which mirrors this struct */
} Layout;

static const Layout LAYOUTS[] = {
#include "python_layouts.inc"
};

#define FIELD(type, object, offset) (*(type *)((char *)(object) + (offset)))

static const Layout *_Atomic known_layout; /* set last */
static const Module *_Atomic interpreter;  /* a program that embeds it may unload it */
static const void *code_type;
static int (*is_initialized)(void);
static const void *(*state_of_this_thread)(void);

/* A new code object often takes the address of a dead one, as each cell of a notebook does. */
static _Atomic uint32_t deaths[DEATH_COUNTERS];
static void (*free_code)(void *code);

static _Atomic uint32_t *deaths_at(const void *code)
{
    return &deaths[(uintptr_t)code / 16 % DEATH_COUNTERS];
}

/* The first code dies as the interpreter starts, and so in its main thread. */
static void count_death(void *code)
{
    if (!mkltrace_probe.python_state)
        mkltrace_probe.python_state = state_of_this_thread();
    atomic_fetch_add_explicit(&mkltrace_probe.dead_code_count, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(deaths_at(code), 1, memory_order_relaxed);
    free_code(code);
}

static const Layout *layout_for(const Image *image, const char *version)
{
    int minor_version = 0;
    for (const char *digit = version + 2; starts_with(version, "3.") && *digit >= '0' && *digit <= '9'; digit++)
        minor_version = 10 * minor_version + (*digit - '0');
    bool is_free_threaded = find_definition(image, "_Py_DecRefShared");
    for (const Layout *layout = LAYOUTS; layout < LAYOUTS + COUNT_OF(LAYOUTS); layout++)
        if (layout->minor_version == minor_version && layout->is_free_threaded == is_free_threaded)
            return FIELD(long, code_type, layout->type_size) == layout->code_size ? layout : NULL;
    return NULL;
}

static bool is_watching_an_interpreter(void)
{
    const Layout *layout = known_layout;
    return layout && interpreter->is_loaded && FIELD(void *, code_type, layout->type_dealloc) == count_death;
}

bool is_known_python(const Module *module)
{
    return known_layout && module == interpreter;
}

/* The thread that has forked is the child's main thread. */
static void note_main_thread(void)
{
    mkltrace_probe.python_state = is_watching_an_interpreter() && is_initialized() ? state_of_this_thread() : NULL;
}

static void show_to_the_sampler(const Layout *layout, const Image *image)
{
    if (!mkltrace_probe.python_layout)
        call_in_forked_children(note_main_thread);
    mkltrace_probe.python_state = NULL;
    mkltrace_probe.code_type = code_type;
    mkltrace_probe.false_object = find_definition(image, "_Py_FalseStruct");
    mkltrace_probe.python_layout = layout;
}

const Image *image_of_python(void)
{
    return interpreter ? &interpreter->image : NULL;
}

void look_for_python(const Module *module)
{
    const Image *image = &module->image;
    const char *(*get_version)(void) = (const char *(*)(void))find_definition(image, "Py_GetVersion");
    if (!get_version || is_watching_an_interpreter())
        return;
    known_layout = NULL;
    interpreter = module;
    code_type = find_definition(image, "PyCode_Type");
    is_initialized = (int (*)(void))find_definition(image, "Py_IsInitialized");
    state_of_this_thread = (const void *(*)(void))find_definition(image, "PyGILState_GetThisThreadState");
    bool has_all_names = code_type && is_initialized && state_of_this_thread;
    const Layout *layout = has_all_names ? layout_for(image, get_version()) : NULL;
    if (!layout) {
        report_lasting_fact("python", get_version(), "");
        return;
    }
    show_to_the_sampler(layout, image);
    free_code = FIELD(void *, code_type, layout->type_dealloc);
    FIELD(void *, code_type, layout->type_dealloc) = count_death;
    known_layout = layout;
}

/* NULL for the frames that stand for C code. */
static inline const void *code_of(const Layout *layout, const void *frame)
{
    const void *code = (const void *)(FIELD(uintptr_t, frame, layout->frame_code) & ~(uintptr_t)REFERENCE_TAGS);
    return code && FIELD(void *, code, layout->object_type) == code_type ? code : NULL;
}

/* In bytes, from the start of the code. */
static inline long instruction_offset(const Layout *layout, const void *frame, const void *code)
{
    if (layout->code_bytecode == ABSENT)
        return CODE_UNIT * (long)FIELD(int, frame, layout->frame_instruction);
    const char *bytecode = (const char *)code + layout->code_bytecode;
    if (layout->code_bytecodes != ABSENT) { /* a copy for each thread, listed after their number */
        const char *const *copies = FIELD(const char *const *, code, layout->code_bytecodes) + 1;
        bytecode = copies[FIELD(int, frame, layout->frame_bytecode_index)];
    }
    return FIELD(const char *, frame, layout->frame_instruction) - bytecode;
}

static const void *innermost_frame(const Layout *layout)
{
    /* When Python begins to shut down, it frees the frames of its daemon threads. */
    const void *state = layout && interpreter->is_loaded && is_initialized() ? state_of_this_thread() : NULL;
    if (state && layout->state_cframe != ABSENT)
        state = FIELD(void *, state, layout->state_cframe);
    return state ? FIELD(void *, state, layout->current_frame) : NULL;
}

/* Compiled code may make millions of calls under one line, so this loop is most of what those cost. It hashes each
 * frame's words as they are, and with a single multiplication between one frame and the next. */
static uint64_t key_of_frames(const Layout *layout, const void *frame)
{
    const ptrdiff_t code_at = layout->frame_code, instruction_at = layout->frame_instruction;
    const ptrdiff_t previous_at = layout->frame_previous;
    const uint64_t instruction_bits = layout->code_bytecode == ABSENT ? UINT32_MAX : UINT64_MAX; /* index or address */
    uint64_t key = 0;
    for (int left = MAX_FRAMES; frame && left; left--, frame = FIELD(void *, frame, previous_at)) {
        uintptr_t code = FIELD(uintptr_t, frame, code_at);
        uint64_t generation = atomic_load_explicit(deaths_at((void *)code), memory_order_relaxed);
        uint64_t place = (FIELD(uint64_t, frame, instruction_at) & instruction_bits) + (generation << 40);
        key = key * UINT64_C(0x9E3779B97F4A7C15) + (place * UINT64_C(0xD6E8FEB86659FD93) ^ code);
    }
    return mix(0, key);
}

HOT PythonStack current_python_stack(void)
{
    const Layout *layout = known_layout;
    const void *frame = innermost_frame(layout);
    while (frame && !code_of(layout, frame))
        frame = FIELD(void *, frame, layout->frame_previous);
    return (PythonStack){frame, frame ? key_of_frames(layout, frame) : 0};
}

/* Python 3.10 has pairs of bytes: how much code, and how the line changes. */
static int line_in_pairs(const uint8_t *table, long size, int line, long offset)
{
    enum { WITHOUT_LINE = -128 };
    for (long i = 0; i + 1 < size; i += 2) {
        int8_t change = (int8_t)table[i + 1];
        line += change == WITHOUT_LINE ? 0 : change;
        offset -= table[i];
        if (offset < 0)
            return change == WITHOUT_LINE ? NO_LINE : line;
    }
    return NO_LINE;
}

static int read_signed_varint(const uint8_t *bytes)
{
    enum { PAYLOAD = 63, CONTINUES = 64 };
    unsigned value = *bytes & PAYLOAD;
    for (unsigned shift = 6; *bytes & CONTINUES && shift < 32; shift += 6)
        value |= (unsigned)(*++bytes & PAYLOAD) << shift;
    return value & 1 ? -(int)(value >> 1) : (int)(value >> 1);
}

/* Later versions have entries that start with the bits 1 ffff lll: their form, and how much code less one unit. */
static int line_in_locations(const uint8_t *table, long size, int line, long offset)
{
    enum { STARTS_ENTRY = 128, SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LOCATION = 15 };
    for (long i = 0; i < size; i++) {
        if (!(table[i] & STARTS_ENTRY))
            continue;
        int form = table[i] >> 3 & 15;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += read_signed_varint(&table[i + 1]);
        else if (form > SAME_LINE && form < NO_COLUMNS)
            line += form - SAME_LINE;
        offset -= CODE_UNIT * ((table[i] & 7) + 1);
        if (offset < 0)
            return form == NO_LOCATION ? NO_LINE : line;
    }
    return NO_LINE;
}

/* PyCode_Addr2Line would do, but some versions of it take a lock that needs the GIL. */
static int line_of(const Layout *layout, const void *frame, const void *code)
{
    const void *line_table = FIELD(void *, code, layout->code_line_table);
    const uint8_t *table = (const uint8_t *)line_table + layout->bytes_data;
    long size = FIELD(long, line_table, layout->bytes_size), offset = instruction_offset(layout, frame, code);
    int first_line = FIELD(int, code, layout->code_first_line);
    if (layout->minor_version == 10)
        return line_in_pairs(table, size, first_line, offset);
    return line_in_locations(table, size, first_line, offset);
}

static void add_utf_8(Text *text, uint32_t character)
{
    enum { ESCAPED_BYTES = 0xDC00 }; /* where Python keeps the bytes of a file name that were no UTF-8 */
    static const uint8_t LEADS[] = {0, 0x00, 0xC0, 0xE0, 0xF0};
    bool is_one_byte = character < 0x80 || (character & ~0xFFu) == ESCAPED_BYTES;
    size_t size = is_one_byte ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    char bytes[4];
    for (size_t i = size - 1; i > 0; i--, character >>= 6)
        bytes[i] = (char)(0x80 | (character & 0x3F));
    bytes[0] = (char)(LEADS[size] | character);
    add_escaped(text, bytes, size);
}

static void add_string(Text *line, const Layout *layout, const void *string)
{
    unsigned state = FIELD(unsigned, string, layout->string_state);
    add_field(line, state & layout->compact_flag ? "" : "?"); /* else it is of a subclass, and its text is elsewhere */
    if (!(state & layout->compact_flag))
        return;
    const void *data = (const char *)string + (state & layout->ascii_flag ? layout->ascii_data : layout->unicode_data);
    unsigned width = state / layout->kind_unit & 7;
    long length = FIELD(long, string, layout->string_length);
    for (long i = 0; i < length && i < MAX_NAME; i++)
        add_utf_8(line, width == 1 ? ((uint8_t *)data)[i] : width == 2 ? ((uint16_t *)data)[i] : ((uint32_t *)data)[i]);
}

void add_python_frames(Text *line, const void *frame)
{
    const Layout *layout = known_layout;
    for (int depth = 0; frame && depth < MAX_FRAMES; depth++, frame = FIELD(void *, frame, layout->frame_previous)) {
        const void *code = code_of(layout, frame);
        int line_number = code ? line_of(layout, frame, code) : NO_LINE;
        if (line_number <= 0) /* one of the interpreter's own shims */
            continue;
        add_string(line, layout, FIELD(void *, code, layout->code_file));
        add_number(line, line_number);
        add_string(line, layout, FIELD(void *, code, layout->code_name));
    }
}
