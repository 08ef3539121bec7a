#include "recorder.h"

#include "facts.h"
#include "threads.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { NO_CALL = -1, UNTIMED = -1 };
/* Most threads make few calls, so segments start at 20 KB, and double up to 2.5 MB. */
enum { FIRST_CALL_CAPACITY = 512, MAX_DOUBLINGS = 7, TEXT_PER_CALL = 16 };
enum { MAX_UNREAD_SEGMENTS = 16, MAX_PAUSES = 1000, PAUSE_US = 1000 };

_Atomic bool has_any_call_returned;

static size_t size_for(int64_t call_capacity, size_t text_capacity)
{
    return sizeof(Segment) + COLUMNS * (size_t)call_capacity * sizeof(int64_t) + text_capacity;
}

/* A full disk must show now. Later it would be a SIGBUS in the program. Written zeros reserve the space, and mostly
 * never reach the disk. fallocate would take real blocks, and to free those can cost milliseconds for each file. */
static bool reserve_space(int file, size_t size)
{
    static char zeros[1 << 18]; /* the larger a write, the fewer pieces the kernel keeps it in */
    if (!may_grow_a_file_to(size))
        return false;
    while (size) {
        ssize_t written = write(file, zeros, size < sizeof zeros ? size : sizeof zeros);
        if (written < 0 && errno != EINTR)
            return false;
        size -= written > 0 ? (size_t)written : 0;
    }
    return true;
}

static const char *segment_path(Text *path, const Recorder *recorder, int64_t number)
{
    add_epoch_folder(path, recorder->reader, recorder->epoch);
    add_digits(path, recorder->birth_ns);
    add_raw(path, "-");
    add_digits(path, recorder->first_thread_id);
    add_raw(path, ".");
    add_digits(path, number);
    return as_string(path);
}

/* Many threads can record faster than one can read. Rather than fill the disk they pause, for a second at most. */
static void wait_for_reader(const Recorder *recorder)
{
    Control *control = recorder->reader->control;
    if (!control->live_pid || recorder->segment_count < MAX_UNREAD_SEGMENTS)
        return;
    char buffer[MAX_PATH];
    const char *old_segment = segment_path(&TEXT_IN(buffer), recorder, recorder->segment_count - MAX_UNREAD_SEGMENTS);
    for (int pauses = 0; pauses < MAX_PAUSES; pauses++) {
        if (access(old_segment, F_OK) != 0) /* the reader removes what it has read */
            return;
        usleep(PAUSE_US);
    }
    if (kill((pid_t)control->live_pid, 0) != 0 && errno == ESRCH) { /* it was killed, or is out of our sight */
        count_unwritten_call(recorder->reader, ESRCH);
        control->epoch = 0;
    }
}

static Segment *map_new_file(const Recorder *recorder, size_t size)
{
    char buffer[MAX_PATH];
    const char *path = segment_path(&TEXT_IN(buffer), recorder, recorder->segment_count);
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return NULL;
    bool has_space = reserve_space(file, size);
    void *memory = has_space ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
    close(file);
    return memory == MAP_FAILED ? NULL : memory;
}

static void unmap_segment(Recorder *recorder)
{
    Segment *segment = recorder->segment;
    recorder->segment = NULL;
    if (segment)
        munmap(segment, size_for(OWN(segment->call_capacity), recorder->text_capacity));
}

/* Room costs time even if it stays empty, and a thread that repeats its calls writes no more text. */
static size_t text_capacity_after(Segment *last, int64_t call_capacity)
{
    int64_t expected = TEXT_PER_CALL * FIRST_CALL_CAPACITY + (last ? 4 * OWN(last->text_size) : 0);
    return (size_t)(expected < TEXT_PER_CALL * call_capacity ? expected : TEXT_PER_CALL * call_capacity);
}

typedef struct {
    Recorder *recorder;
    size_t least_text;
} NewSegment;

static void make_segment(void *context)
{
    Recorder *recorder = ((NewSegment *)context)->recorder;
    size_t least_text = ((NewSegment *)context)->least_text;
    int64_t doublings = recorder->segment_count < MAX_DOUBLINGS ? recorder->segment_count : MAX_DOUBLINGS;
    int64_t call_capacity = (int64_t)FIRST_CALL_CAPACITY << doublings;
    size_t text_capacity = text_capacity_after(recorder->segment, call_capacity) + least_text;
    int cancellation = hold_cancellation();
    Segment *last = recorder->segment, *next = map_new_file(recorder, size_for(call_capacity, text_capacity));

    if (next) {
        next->open_index = last && has_open_call(last) ? 0 : NO_CALL;
        next->open_kind = last ? OWN(last->open_kind) : 0;
        next->open_start_ns = last ? OWN(last->open_start_ns) : 0;
        PUBLISH(next->call_capacity, call_capacity);
    }
    if (next && last)
        PUBLISH(last->is_sealed, true);
    if (!next)
        count_unwritten_call(recorder->reader, errno);
    unmap_segment(recorder);
    recorder->segment = next;
    recorder->text_capacity = text_capacity;
    recorder->segment_count++;
    wait_for_reader(recorder);
    restore_cancellation(cancellation);
}

static void start_segment(Recorder *recorder, size_t least_text)
{
    call_on_own_stack(make_segment, &(NewSegment){recorder, least_text});
}

/* The process id means something to the reader only in the same namespace. */
static void introduce(Recorder *recorder)
{
    struct stat namespace;
    char buffer[MAX_VARIABLES + 128];
    Text line = TEXT_IN(buffer);
    add_raw(&line, "thread");
    add_number(&line, recorder->thread_number);
    add_number(&line, getpid());
    add_number(&line, stat("/proc/self/ns/pid", &namespace) == 0 ? (int64_t)namespace.st_ino : 0);
    add_raw(&line, recorder->reader->variables);
    write_line(recorder, &line);
}

static void start_recording(void *context)
{
    Recorder *recorder = context;
    announce_process(recorder->reader);
    start_segment(recorder, 0);
    introduce(recorder);
}

void start_epoch(Recorder *recorder, Reader *reader, uint64_t epoch, unsigned thread_number)
{
    unmap_segment(recorder);
    table_clear(&recorder->numbers);
    uint64_t ticket = recorder->ticket + 1;
    *recorder = (Recorder){reader, epoch, thread_number, now_ns(), syscall(SYS_gettid), .ticket = ticket};
    call_on_own_stack(start_recording, recorder);
}

void write_line(Recorder *recorder, Text *line)
{
    end_line(line);
    if (recorder->segment && (size_t)OWN(recorder->segment->text_size) + line->size > recorder->text_capacity)
        start_segment(recorder, line->size);
    Segment *segment = recorder->segment;
    if (!segment)
        return;
    int64_t size = OWN(segment->text_size);
    memcpy((char *)column(segment, COLUMNS) + size, line->data, line->size);
    PUBLISH(segment->text_size, size + (int64_t)line->size);
}

uint64_t write_numbered_line(Recorder *recorder, Text *line, Numbering numbering, uint64_t key)
{
    uint64_t number = recorder->line_counts[numbering]++;
    write_line(recorder, line);
    table_put(&recorder->numbers, key, number);
    return number;
}

void prepare_for_a_call(Recorder *recorder)
{
    Segment *segment = recorder->segment;
    if (segment && has_open_call(segment))
        append_call(segment, OWN(segment->open_kind), UNTIMED);
    if (segment && is_full(segment))
        start_segment(recorder, 0);
    if (!recorder->segment)
        recorder->reader->control->unwritten_calls++;
}

void cancel_open_call(Recorder *recorder)
{
    recorder->ticket++;
    if (recorder->segment)
        PUBLISH(recorder->segment->open_index, NO_CALL);
}

void add_cost(Recorder *recorder, int64_t cost_ns)
{
    if (recorder->segment) {
        recorder->segment->cost_ns += cost_ns;
        recorder->segment->cost_samples++;
    }
}
