#include "python.h"

#include "facts.h"
#include "hooks.h"
#include "probe.h"
#include "python_layout.h"
#include "python_objects.h"
#include "python_trial.h"
#include "threads.h"

enum { DEATH_COUNTERS = 1 << 16 };

static const Layout *_Atomic known_layout; /* set last */
static const Module *_Atomic interpreter;  /* a program that embeds it may unload it */
static const char *version;
static int (*is_initialized)(void);
static const void *(*state_of_this_thread)(void);

/* Published offsets wait for their trial, which needs the GIL. */
static _Atomic bool awaits_trial, is_trial_near;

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

static bool is_watching_an_interpreter(void)
{
    const Layout *layout = known_layout;
    return layout && interpreter->is_loaded && FIELD(void *, layout->code_type, layout->type_dealloc) == count_death;
}

/* The thread that has forked is the child's main thread. */
static void note_main_thread(void)
{
    mkltrace_probe.python_state = is_watching_an_interpreter() && is_initialized() ? state_of_this_thread() : NULL;
}

static void leave_frames_alone(void)
{
    mkltrace_probe.python_layout = NULL;
    report_lasting_fact("python", version, "");
}

static void watch(const Layout *found, const void *main_state)
{
    static Layout layout;
    if (!layout.code_type)
        call_in_forked_children(note_main_thread);
    layout = *found;
    mkltrace_probe.code_type = layout.code_type;
    mkltrace_probe.false_object = find_python_name("_Py_FalseStruct");
    mkltrace_probe.python_layout = &layout;
    mkltrace_probe.python_state = main_state;
    free_code = FIELD(void *, layout.code_type, layout.type_dealloc);
    FIELD(void *, layout.code_type, layout.type_dealloc) = count_death;
    known_layout = &layout;
}

const Image *image_of_python(void)
{
    return interpreter ? &interpreter->image : NULL;
}

static int minor_version(void)
{
    int minor = 0;
    for (const char *digit = version + 2; starts_with(version, "3.") && *digit >= '0' && *digit <= '9'; digit++)
        minor = 10 * minor + (*digit - '0');
    return minor;
}

void look_for_python(const Module *module)
{
    static const Layout NONE_YET; /* the sampler then counts the time as Python's own start */
    const char *(*get_version)(void) = (const char *(*)(void))find_definition(&module->image, "Py_GetVersion");
    bool has_another = awaits_trial && module != interpreter && interpreter->is_loaded;
    if (!get_version || has_another || is_watching_an_interpreter())
        return;
    known_layout = NULL;
    mkltrace_probe.python_state = NULL;
    interpreter = module;
    version = get_version();
    is_initialized = find_python_name("Py_IsInitialized");
    state_of_this_thread = find_python_name("PyGILState_GetThisThreadState");
    bool has_names = is_initialized && state_of_this_thread;
    awaits_trial = has_names && publishes_offsets(minor_version());
    Layout layout;
    if (awaits_trial)
        mkltrace_probe.python_layout = &NONE_YET;
    else if (has_names && find_listed_layout(&layout, minor_version()))
        watch(&layout, NULL);
    else
        leave_frames_alone();
}

void expect_python_trial(void)
{
    is_trial_near = true;
}

int try_python(void *unused)
{
    (void)unused;
    if (!atomic_exchange(&awaits_trial, false) || is_watching_an_interpreter())
        return 0;
    Layout layout;
    Verdict verdict = find_published_layout(&layout, minor_version()) ? try_layout(&layout) : MISFITS;
    if (verdict == INTERRUPTED) {
        is_trial_near = false;
        awaits_trial = true;
        return -1;
    }
    if (verdict == FITS)
        watch(&layout, state_of_this_thread());
    else
        leave_frames_alone();
    return 0;
}

/* As Python starts, it asks this of each standard stream: the first sign that it can take a pending call. */
bool watch_isatty(Call *call, Hook *hook)
{
    (void)hook;
    const Module *caller = known_layout || awaits_trial ? module_at((void *)*call->return_slot) : NULL;
    if (!caller || caller != interpreter || !state_of_this_thread())
        return false;
    if (awaits_trial)
        is_trial_near = call_with_the_gil_soon(try_python);
    if ((int)word(call, 0) == STDERR_FILENO) /* sys.stdout has just been made */
        watch_python_stdout();
    return false;
}

/* Python code is calling, though the trial never came. */
static void report_missed_trial(void)
{
    if (!is_trial_near && interpreter->is_loaded && is_initialized() && atomic_exchange(&awaits_trial, false))
        leave_frames_alone();
}

static const void *innermost_frame(const Layout *layout)
{
    /* When Python begins to shut down, it frees the frames of its daemon threads. */
    const void *state = interpreter->is_loaded && is_initialized() ? state_of_this_thread() : NULL;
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
    if (!layout && awaits_trial)
        report_missed_trial();
    const void *frame = layout ? innermost_frame(layout) : NULL;
    while (frame && !code_of(layout, frame))
        frame = FIELD(void *, frame, layout->frame_previous);
    return (PythonStack){frame, frame ? key_of_frames(layout, frame) : 0};
}

void add_python_frames(Text *line, const void *frame)
{
    add_frames(line, known_layout, frame);
}
