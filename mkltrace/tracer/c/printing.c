#include "printing.h"

#include "facts.h"
#include "hooks.h"
#include "stacks.h"

#include <stdio.h>
#include <sys/uio.h>

enum { NO_STACK = -1, STDIO_METHODS = 21 };

#define MKL_KEYWORD "MKL_VERBOSE "

static ssize_t (*write_stdio_buffer)(FILE *file, const void *data, ssize_t size);

static bool holds(const char *data, size_t size, const char *part)
{
    return memmem(data, size, part, strlen(part));
}

/* Only the readers who want that `extra` get it. With a stack, it is MKL's own account of the call in progress. */
static void record_line(Thread *thread, const char *data, size_t size, uint64_t extra, const Stack *stack)
{
    int64_t stamp_ns = now_ns();
    for (size_t i = 0; i < reader_count; i++) {
        Recorder *recorder = &thread->recorders[i];
        if ((readers[i].control->extras & extra) != extra || !get_ready(recorder, &readers[i], thread->number))
            continue;
        int64_t number = stack ? (int64_t)stack_number(stack, thread, recorder) : NO_STACK;
        if (stack)
            cancel_open_call(recorder);

        Text line = TEXT_IN(thread->scratch);
        add_raw(&line, "printed");
        add_number(&line, stamp_ns - readers[i].control->origin_ns);
        add_number(&line, number);
        add_number(&line, has_library());
        add_field(&line, "");
        add_escaped(&line, data, size);
        write_line(recorder, &line);
    }
}

static void end_printed_line(Thread *thread)
{
    const char *line = thread->printed;
    size_t size = thread->printed_size;
    thread->printed_size = 0;
    if (holds(line, size, MKL_KEYWORD)) /* the user's own wish, or a copy of what another process printed */
        return;
    bool is_for_all = holds(line, size, "MKLTRACE_") || (holds(line, size, "MKL ") && holds(line, size, "ERROR: "));
    if (is_for_all || does_anyone_want(WANTS_EVERY_LINE))
        record_line(thread, line, size, is_for_all ? 0 : WANTS_EVERY_LINE, NULL);
}

/* A line may come in several writes. */
static void copy_lines(Thread *thread, const char *data, const char *end)
{
    while (data < end) {
        const char *newline = memchr(data, '\n', (size_t)(end - data));
        size_t length = (size_t)((newline ? newline : end) - data), room = MAX_PRINTED_LINE - thread->printed_size;
        size_t kept = length < room ? length : room;
        memcpy(thread->printed + thread->printed_size, data, kept);
        thread->printed_size += kept;
        if (!newline)
            return;
        end_printed_line(thread);
        data = newline + 1;
    }
}

/* Text is copied before it is written, so that it is older than all that its reader does. What a write then leaves
 * over will be offered again, and must not be copied twice. */
static THREAD_LOCAL size_t left_over;

static void copy_stdout(const char *data, size_t size)
{
    size_t copied_before = left_over < size ? left_over : size;
    left_over -= copied_before;
    Thread *thread = data && is_anyone_reading() ? enter_tracer() : NULL;
    if (thread) {
        copy_lines(thread, data + copied_before, data + size);
        leave_tracer();
    }
}

static void note_written(size_t offered, ssize_t written)
{
    left_over += offered - (written > 0 ? (size_t)written : 0);
}

__attribute__((noinline)) static void copy_mkl_line(const char *data, size_t size)
{
    Thread *thread = does_anyone_want(WANTS_MKL_LOG) ? enter_tracer() : NULL;
    if (!thread)
        return;
    Stack stack;
    find_stack(&stack, thread, (uintptr_t *)__builtin_frame_address(0) + 1);
    record_line(thread, data, size, WANTS_MKL_LOG, &stack);
    leave_tracer();
}

void record_marker(const char *line)
{
    Thread *thread = enter_tracer();
    if (thread) {
        record_line(thread, line, strlen(line), 0, NULL);
        leave_tracer();
    }
}

bool copy_write(Call *call, Hook *hook)
{
    if ((int)word(call, 0) != STDOUT_FILENO)
        return false;
    copy_stdout(pointer(call, 1), word(call, 2));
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
        copy_stdout(pieces[i].iov_base, pieces[i].iov_len);
        offered += pieces[i].iov_len;
    }
    forward(call, hook);
    note_written(offered, (ssize_t)call->results[0]);
    return true;
}

/* It writes all or fails for good. MKL opens its log, writes one call, and closes it. */
static ssize_t copy_stdio_buffer(FILE *file, const void *data, ssize_t size)
{
    int program_errno = errno;
    if (fileno(file) == STDOUT_FILENO)
        copy_stdout(data, (size_t)size);
    else if (size > (ssize_t)strlen(MKL_KEYWORD) && starts_with(data, MKL_KEYWORD))
        copy_mkl_line(data, (size_t)size);
    errno = program_errno;
    return write_stdio_buffer(file, data, size);
}

/* printf and all its kin end in one method of glibc's files, which does not call `write` through any slot. */
void look_for_stdio(const Image *image)
{
    void **methods = find_definition(image, "_IO_file_jumps");
    void *method = methods ? find_definition(image, "_IO_file_write") : NULL;
    for (size_t i = 0; method && !write_stdio_buffer && i < STDIO_METHODS; i++)
        if (methods[i] == method) {
            write_stdio_buffer = (ssize_t(*)(FILE *, const void *, ssize_t))method;
            overwrite(image, &methods[i], (uintptr_t)copy_stdio_buffer);
        }
}
