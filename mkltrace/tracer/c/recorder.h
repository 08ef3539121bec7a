/* What one thread writes for one reader: a series of files, its segments. segments.py is the other side.
 *
 * A segment is mapped shared, so what is in it survives a crash. It has a header, three columns with an element for
 * each call, and lines of text. A line describes a library, a stack or a kind of call once, and gives it a number.
 */
#ifndef MKLTRACE_RECORDER_H
#define MKLTRACE_RECORDER_H

#include "readers.h"
#include "table.h"

typedef struct {
    _Atomic int64_t call_capacity; /* 0 until the file is ready */
    _Atomic int64_t call_count;
    _Atomic int64_t text_size;
    _Atomic int64_t is_sealed; /* the next segment has taken over */
    /* The call in progress. It is one only while its index equals `call_count`. */
    _Atomic int64_t open_index, open_kind, open_start_ns;
    /* What tracing has cost a sample of the calls. */
    int64_t cost_ns, cost_samples;
} Segment;

enum { KIND_COLUMN, START_COLUMN, TIME_COLUMN, COLUMNS };

#define PUBLISH(field, value) atomic_store_explicit(&(field), (value), memory_order_release)
#define OWN(field) atomic_load_explicit(&(field), memory_order_relaxed) /* only this thread writes it */

static inline int64_t *column(Segment *segment, int index)
{
    return (int64_t *)(segment + 1) + index * OWN(segment->call_capacity);
}

static inline bool has_open_call(Segment *segment)
{
    return OWN(segment->open_index) == OWN(segment->call_count);
}

static inline bool is_full(Segment *segment)
{
    return OWN(segment->call_count) == OWN(segment->call_capacity);
}

/* There is room, as open_call made sure. Counting the call also ends its being open. */
static inline void append_call(Segment *segment, int64_t kind, int64_t time_ns)
{
    int64_t index = OWN(segment->call_count);
    column(segment, KIND_COLUMN)[index] = kind;
    column(segment, START_COLUMN)[index] = OWN(segment->open_start_ns);
    column(segment, TIME_COLUMN)[index] = time_ns;
    PUBLISH(segment->call_count, index + 1);
}

typedef enum { LIBRARY_LINE, STACK_LINE, CALL_LINE, NUMBERED_LINES } Numbering;

typedef struct {
    Reader *reader;
    uint64_t epoch; /* 0 before the first use */
    unsigned thread_number;
    int64_t birth_ns, first_thread_id; /* they name its files */
    int64_t segment_count;
    Segment *segment; /* NULL after a failure, until the next epoch */
    size_t text_capacity;
    Table numbers; /* of the lines written, by their keys */
    uint64_t line_counts[NUMBERED_LINES];
    uint64_t ticket; /* of the call in progress */
} Recorder;

extern _Atomic bool has_any_call_returned; /* in this process */

RARE void start_epoch(Recorder *recorder, Reader *reader, uint64_t epoch, unsigned thread_number);
RARE void prepare_for_a_call(Recorder *recorder); /* ends an open one and makes room, or else counts it as lost */

/* Starts a segment if the epoch is new. Returns false while the reader is paused. A call that cannot be
   written after it has returned true is counted as lost. */
static inline bool get_ready(Recorder *recorder, Reader *reader, unsigned thread_number)
{
    uint64_t epoch = epoch_of(reader);
    if (epoch != recorder->epoch && epoch)
        start_epoch(recorder, reader, epoch, thread_number);
    return USUALLY(epoch);
}

void write_line(Recorder *recorder, Text *line);
uint64_t write_numbered_line(Recorder *recorder, Text *line, Numbering numbering, uint64_t key);

/* A call is noted before it is made. If it never returns, or another is opened inside it, it counts without a time.
   Returns its ticket. */
static inline uint64_t open_call(Recorder *recorder, uint64_t kind)
{
    if (!recorder->segment || has_open_call(recorder->segment) || is_full(recorder->segment))
        prepare_for_a_call(recorder);
    if (USUALLY(recorder->segment))
        PUBLISH(recorder->segment->open_kind, (int64_t)kind);
    return ++recorder->ticket;
}

static inline void note_start(Recorder *recorder, int64_t start_ns)
{
    Segment *segment = recorder->segment;
    if (USUALLY(segment)) {
        PUBLISH(segment->open_start_ns, start_ns - recorder->reader->control->origin_ns);
        PUBLISH(segment->open_index, OWN(segment->call_count));
    }
}

/* Only while its ticket is the recorder's. */
static inline void close_call(Recorder *recorder, uint64_t kind, int64_t time_ns)
{
    if (USUALLY(recorder->segment))
        append_call(recorder->segment, (int64_t)kind, time_ns);
    if (RARELY(!has_any_call_returned)) /* all threads share its cache line */
        has_any_call_returned = true;
}

void cancel_open_call(Recorder *recorder);

void add_cost(Recorder *recorder, int64_t cost_ns);

#endif
