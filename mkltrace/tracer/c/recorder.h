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

/* Starts a segment if the epoch is new. Returns false while the reader is paused. A call that cannot be
   written after it has returned true is counted as lost. */
bool get_ready(Recorder *recorder, Reader *reader, unsigned thread_number);

void write_line(Recorder *recorder, Text *line);
uint64_t write_numbered_line(Recorder *recorder, Text *line, Numbering numbering, uint64_t key);

/* A call is noted before it is made. If it never returns, or another is opened inside it, it counts without a time. */
uint64_t open_call(Recorder *recorder, uint64_t kind); /* returns its ticket */
void note_start(Recorder *recorder, int64_t start_ns);
void close_call(Recorder *recorder, uint64_t kind, int64_t time_ns); /* only while its ticket is the recorder's */
void cancel_open_call(Recorder *recorder);

bool has_any_call_returned(void); /* in this process */

void add_cost(Recorder *recorder, int64_t cost_ns);

#endif
