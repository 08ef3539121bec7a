#include "printing.h"

#include "facts.h"
#include "hooks.h"
#include "stacks.h"

#include <poll.h>
#include <sys/uio.h>

enum { NO_STACK = -1, STDIO_METHODS = 21, EARLY_LINE_COUNTERS = 1 << 14, MAX_FORMAT_WORDS = 200 };

/* The flags of a recorded line. printed.py has them too. */
enum { HAS_LIBRARY = 1, IS_PRINTED = 2, IS_PRINTED_TO_RUN = 4, MAY_BE_LATE = 8 };

typedef enum { WRITTEN, WRITTEN_AFTER_CALLS, IN_STDIO, IN_PYTHON } Sighting;

/* Parts of the lines of MKL's, oneDNN's and cuBLAS's logs. */
static const char *const LOG_KEYWORDS[] = {"MKL_VERBOSE ", "nn_verbose,", "nnl_verbose,", "! cuBLAS"};

/* C's stdout. Its lock guards the rest. */
static FILE *stdio;
static ssize_t (*write_stdio_buffer)(FILE *file, const void *data, ssize_t size);
static LineBuffer stdio_line;
static _Atomic size_t stdio_copied_size; /* of what is in its buffer */

/* By their hashes: the lines that were copied from Python, and are yet to be written. */
static _Atomic uint32_t early_lines[EARLY_LINE_COUNTERS];

static _Atomic bool has_printed_a_log;

static bool is_written(Sighting sighting)
{
    return sighting == WRITTEN || sighting == WRITTEN_AFTER_CALLS;
}

static bool holds(const char *data, size_t size, const char *part)
{
    return memmem(data, size, part, strlen(part));
}

static void write_printed(Thread *thread, Recorder *recorder, int64_t stamp_ns, int64_t stack, int flags,
                          const char *data, size_t size)
{
    Text line = TEXT_IN(thread->scratch);
    add_raw(&line, "printed");
    add_number(&line, stamp_ns - recorder->reader->control->origin_ns);
    add_number(&line, stack);
    add_number(&line, flags | (has_library() ? HAS_LIBRARY : 0));
    add_field(&line, "");
    add_escaped(&line, data, size);
    write_line(recorder, &line);
}

/* Whether a log's lines may be on their way to `run`: ours, or those of a process that has just ended. */
static bool may_follow_a_log(void)
{
    static _Atomic long last_page_faults = -1;
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    bool has_a_child_ended = atomic_exchange(&last_page_faults, children.ru_minflt) != children.ru_minflt;
    return atomic_exchange(&has_printed_a_log, false) || has_a_child_ended;
}

/* `run` may get to read such lines only after the marker's time, and would put them into the wrong region. So the time
 * follows them through the pipe. launch/output.py takes it out again. */
static void send_time_to_run(int64_t stamp_ns)
{
    struct pollfd output = {STDOUT_FILENO, POLLOUT, 0};
    if (!does_run_want(WANTS_MKL_LOG | WANTS_LOGS_IN_ORDER) || !may_follow_a_log() || !prints_to_run())
        return;
    char buffer[64];
    Text tick = TEXT_IN(buffer);
    add_raw(&tick, "\x1eMKLTRACE_TIME ");
    add_digits(&tick, stamp_ns);
    add_raw(&tick, "\x1e");
    int cancellation = hold_cancellation();
    bool is_open = poll(&output, 1, 0) >= 0 && !(output.revents & (POLLERR | POLLHUP)); /* else it would be SIGPIPE */
    if (is_open && write(STDOUT_FILENO, tick.data, tick.size) < 0)
        has_printed_a_log = true; /* for the next marker */
    restore_cancellation(cancellation);
}

static void record_line(Thread *thread, const char *data, size_t size, bool is_for_all, int flags)
{
    int64_t stamp_ns = read_clock(&thread->clock);
    send_time_to_run(stamp_ns);
    for (size_t i = 0; i < reader_count; i++) {
        bool is_wanted = is_for_all || wants(&readers[i], WANTS_EVERY_LINE);
        if (is_wanted && get_ready(&thread->recorders[i], &readers[i], thread->number))
            write_printed(thread, &thread->recorders[i], stamp_ns, NO_STACK, flags, data, size);
    }
}

void record_marker(const char *line)
{
    copy_buffered_lines();
    Thread *thread = enter_tracer();
    if (thread) {
        record_line(thread, line, strlen(line), true, 0);
        leave_tracer();
    }
}

void record_log_line(const char *text, const uintptr_t *return_slot, LogLine kind)
{
    bool is_banner = strstr(text, " Product build ");
    copy_buffered_lines();
    Thread *thread = does_anyone_want(WANTS_MKL_LOG) ? enter_tracer() : NULL;
    if (!thread)
        return;
    Stack stack;
    find_stack(&stack, thread, return_slot);
    int64_t stamp_ns = read_clock(&thread->clock);
    for (size_t i = 0; i < reader_count; i++) {
        Reader *reader = &readers[i];
        Recorder *recorder = &thread->recorders[i];
        bool has_it = (kind.repeats_call && wants(reader, WANTS_CALLS)) || (kind.goes_to_run && is_run(reader));
        if (has_it || !wants(reader, WANTS_MKL_LOG) || !get_ready(recorder, reader, thread->number))
            continue;
        if (kind.replaces_call && !is_banner)
            cancel_open_call(recorder);
        int64_t number = (int64_t)stack_number(&stack, thread, recorder);
        write_printed(thread, recorder, stamp_ns, number, 0, text, strlen(text));
    }
    thread->has_called = true;
    leave_tracer();
}

static bool is_of_a_log(const LineBuffer *line)
{
    for (size_t i = 0; i < COUNT_OF(LOG_KEYWORDS); i++)
        if (holds(line->text, line->size, LOG_KEYWORDS[i]))
            return true;
    return false;
}

/* Only ASCII counts, as Python may write the rest in another encoding. */
static _Atomic uint32_t *early_copies_of(const LineBuffer *line)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < line->size; i++)
        if ((unsigned char)line->text[i] < 0x80)
            hash = mix(hash, (uint64_t)line->text[i]);
    return &early_lines[hash % EARLY_LINE_COUNTERS];
}

static void end_line_of_log(LineBuffer *line, Sighting sighting)
{
    line->is_behind_a_log = true;
    atomic_store_explicit(&has_printed_a_log, true, memory_order_relaxed);
    bool is_ours = does_run_want(WANTS_LOGS_IN_ORDER) || (has_library() && does_run_want(WANTS_MKL_LOG));
    if (sighting == IN_STDIO && is_ours && !prints_to_run())
        report_lasting_fact("redirected", program_invocation_name, kind_of_stdout());
}

static void end_printed_line(Thread *thread, LineBuffer *line, Sighting sighting)
{
    const char *text = line->text;
    size_t size = line->size;
    if (is_of_a_log(line)) {
        end_line_of_log(line, sighting);
        return;
    }
    /* skip_unwanted_lines must let these through. */
    bool is_for_all = holds(text, size, "MKLTRACE_") || (holds(text, size, "MKL ") && holds(text, size, "ERROR: "));
    if (!is_for_all && !does_anyone_want(WANTS_EVERY_LINE))
        return;
    _Atomic uint32_t *early_copies = early_copies_of(line);
    if (is_written(sighting) && *early_copies) {
        --*early_copies;
        return;
    }
    bool is_for_run = prints_to_run();
    if (line->is_behind_a_log && is_for_run) /* only the pipe has its place among those calls */
        return;
    *early_copies += sighting == IN_PYTHON;
    int flags = IS_PRINTED | (is_for_run ? IS_PRINTED_TO_RUN : 0) | (sighting == WRITTEN_AFTER_CALLS ? MAY_BE_LATE : 0);
    record_line(thread, text, size, is_for_all, flags);
}

/* Skips lines that cannot be a marker or an error, and returns the start of the next. MKLTRACE_ and "MKL ERROR" have
 * a KL with no _ after it; MKL_VERBOSE has not. A launcher may pass on a gigabyte of calls. */
static const char *skip_unwanted_lines(const char *start, const char *end)
{
    typedef char Bytes __attribute__((vector_size(16), aligned(1), may_alias));
    typedef uint64_t Words __attribute__((vector_size(16)));
    const char *p = start;
    for (; end - p >= (ptrdiff_t)sizeof(Bytes) + 2; p += sizeof(Bytes)) {
        Words found = (Words)((*(Bytes *)p == 'K') & (*(Bytes *)(p + 1) == 'L') & (*(Bytes *)(p + 2) != '_'));
        if (found[0] | found[1])
            break;
    }
    const char *newline = memrchr(start, '\n', (size_t)(p - start));
    return newline ? newline + 1 : start;
}

/* A line may come in several pieces. */
static void copy_lines(Thread *thread, LineBuffer *line, const char *data, const char *end, Sighting sighting)
{
    while (data < end) {
        const char *newline = memchr(data, '\n', (size_t)(end - data));
        size_t length = (size_t)((newline ? newline : end) - data), room = MAX_PRINTED_LINE - line->size;
        size_t kept = length < room ? length : room;
        memcpy(line->text + line->size, data, kept);
        line->size += kept;
        if (!newline)
            return;
        end_printed_line(thread, line, sighting);
        line->size = 0;
        data = newline + 1;
        if (line->is_behind_a_log && is_written(sighting) && !does_anyone_want(WANTS_EVERY_LINE))
            data = skip_unwanted_lines(data, end);
    }
}

static Thread *enter_to_copy(void)
{
    return is_anyone_reading() ? enter_tracer() : NULL;
}

void copy_python_text(const char *text, size_t size)
{
    copy_buffered_lines();
    Thread *thread = enter_to_copy();
    if (thread) {
        copy_lines(thread, &thread->python_line, text, text + size, IN_PYTHON);
        leave_tracer();
    }
}

/* Text is copied before it is written, so that it is older than all that its reader does. What a write then leaves
 * over will be offered again, and must not be copied twice. */
static THREAD_LOCAL size_t left_over;

static void copy_written(const char *data, size_t size)
{
    size_t copied_before = left_over < size ? left_over : size;
    left_over -= copied_before;
    Thread *thread = data && size ? enter_to_copy() : NULL;
    if (!thread)
        return;
    /* Several lines at once have waited in a buffer that we cannot see, perhaps since before those calls. */
    bool may_be_late = thread->has_called && memchr(data, '\n', size - 1);
    Sighting sighting = may_be_late ? WRITTEN_AFTER_CALLS : WRITTEN;
    copy_lines(thread, &thread->written_line, data + copied_before, data + size, sighting);
    thread->has_called = thread->written_line.is_behind_a_log = thread->python_line.is_behind_a_log = false;
    leave_tracer();
}

static void note_written(size_t offered, ssize_t written)
{
    left_over += offered - (written > 0 ? (size_t)written : 0);
}

bool copy_write(Call *call, Hook *hook)
{
    if ((int)word(call, 0) != STDOUT_FILENO)
        return false;
    copy_written(pointer(call, 1), word(call, 2));
    forward(call, hook);
    note_written(word(call, 2), (ssize_t)call->results[0]);
    return true;
}

bool copy_writev(Call *call, Hook *hook)
{
    if ((int)word(call, 0) != STDOUT_FILENO)
        return false;
    const struct iovec *pieces = pointer(call, 1);
    size_t offered = 0;
    for (int i = 0; i < (int)word(call, 2); i++) {
        copy_written(pieces[i].iov_base, pieces[i].iov_len);
        offered += pieces[i].iov_len;
    }
    forward(call, hook);
    note_written(offered, (ssize_t)call->results[0]);
    return true;
}

static void copy_from_stdio(const char *start, const char *end)
{
    Thread *thread = start < end ? enter_to_copy() : NULL;
    if (thread) {
        copy_lines(thread, &stdio_line, start, end, IN_STDIO);
        leave_tracer();
    }
}

RARE __attribute__((no_sanitize("thread"))) static void copy_new_lines(FILE *file)
{
    if (ftrylockfile(file) != 0)
        return;
    if (file->_fileno == STDOUT_FILENO && file->_mode < 0) /* not for wide characters */
        copy_from_stdio(file->_IO_write_base + stdio_copied_size, file->_IO_write_ptr);
    stdio_copied_size = (size_t)(file->_IO_write_ptr - file->_IO_write_base);
    funlockfile(file);
}

/* The first look takes no lock, so that a call pays next to nothing while nothing has been printed. */
HOT __attribute__((no_sanitize("thread"))) void copy_buffered_lines(void)
{
    FILE *file = stdio;
    size_t copied_size = atomic_load_explicit(&stdio_copied_size, memory_order_relaxed);
    if (file && (size_t)(file->_IO_write_ptr - file->_IO_write_base) != copied_size)
        copy_new_lines(file);
}

/* It writes all or fails for good. */
static ssize_t copy_stdio_buffer(FILE *file, const void *data, ssize_t size)
{
    int program_errno = errno;
    if (file == stdio) {
        size_t copied_size = data == file->_IO_write_base ? stdio_copied_size : 0;
        if (file->_fileno == STDOUT_FILENO)
            copy_from_stdio((const char *)data + copied_size, (const char *)data + size);
        stdio_copied_size = 0;
        stdio_line.is_behind_a_log = false;
    } else if (file->_fileno == STDOUT_FILENO) {
        copy_written(data, (size_t)size);
    }
    errno = program_errno;
    return write_stdio_buffer(file, data, size);
}

/* For puts and its kin, so that a marker has the time at which it was printed, and not that of the next call. */
bool look_after_printing(Call *call, Hook *hook)
{
    forward(call, hook);
    copy_buffered_lines();
    return true;
}

/* For printf and its kin, whose `word_count` ends with the format. No conversion takes over four words of the stack. */
bool look_after_formatting(Call *call, Hook *hook)
{
    size_t word_count = 0;
    for (const char *letter = pointer(call, hook->symbol->word_count - 1u); letter && *letter; letter++)
        word_count += *letter == '%' ? 4 : 0;
    if (word_count > MAX_FORMAT_WORDS)
        return false;
    errno = call->program_errno;
    call_through(call, hook->function, word_count);
    call->program_errno = errno;
    copy_buffered_lines();
    return true;
}

/* printf and all its kin end in one method of glibc's files, which does not call `write` through any slot. */
void look_for_stdio(const Image *image)
{
    void **methods = find_definition(image, "_IO_file_jumps");
    void *method = methods ? find_definition(image, "_IO_file_write") : NULL;
    for (size_t i = 0; method && !write_stdio_buffer && i < STDIO_METHODS; i++)
        if (methods[i] == method) {
            write_stdio_buffer = (ssize_t(*)(FILE *, const void *, ssize_t))method;
            if (overwrite(image, &methods[i], (uintptr_t)copy_stdio_buffer))
                stdio = find_definition(image, "_IO_2_1_stdout_");
        }
}
