/* Those who read what this process records: `mkltrace run`, or `capture` in this process or in an ancestor.
 *
 * Each has a folder, which folder.py describes. The variable MKLTRACE_READERS lists them for child processes.
 */
#ifndef MKLTRACE_READERS_H
#define MKLTRACE_READERS_H

#include "text.h"

#define READERS_VARIABLE "MKLTRACE_READERS"

enum { MAX_READERS = 4, MAX_FOLDER = 1024, MAX_PATH = MAX_FOLDER + 128, MAX_VARIABLES = 1024 };
enum { WANTS_MKL_LOG = 1, WANTS_EVERY_LINE = 2 };

/* A file that the reader and all its processes map. */
typedef struct {
    _Atomic uint64_t version; /* 0 once the reader has gone */
    _Atomic uint64_t epoch; /* names the subfolder to write to; 0 while the reader wants nothing */
    _Atomic uint64_t extras; /* the WANTS_ flags */
    _Atomic uint64_t unwritten_calls; /* for want of a file */
    _Atomic uint64_t missed_calls;    /* that passed while the tracer could not look */
    int64_t origin_ns; /* of its time stamps */
    int64_t live_pid;  /* its process id if it reads while the program runs, else 0 */
    char variable_names[MAX_VARIABLES]; /* that it wants the values of, with spaces between */
} Control;

typedef struct {
    Control *control;
    char folder[MAX_FOLDER];
    char variables[MAX_VARIABLES]; /* as fields, from when the process joined */
    _Atomic uint64_t announced_epoch;
} Reader;

extern Reader readers[MAX_READERS];
extern _Atomic size_t reader_count;

static inline uint64_t epoch_of(const Reader *reader)
{
    return atomic_load_explicit(&reader->control->epoch, memory_order_acquire);
}

/* Not for two threads at once. False if there is no room for another, or its folder cannot be used. */
bool join_reader(const char *folder, size_t length);

void mute_this_thread(bool mute); /* for the calls that mkltrace itself makes */
bool is_anyone_reading(void);
bool does_anyone_want(uint64_t extra);
void add_epoch_folder(Text *path, const Reader *reader, uint64_t epoch);

void count_missed_call(void);

#endif
