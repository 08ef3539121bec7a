/* Those who read what this process records: `mkltrace run`, or `capture` in this process or in an ancestor.
 *
 * Each has a folder, which folder.py describes. The variable MKLTRACE_READERS lists them for child processes.
 */
#ifndef MKLTRACE_READERS_H
#define MKLTRACE_READERS_H

#include "text.h"

#define READERS_VARIABLE "MKLTRACE_READERS"

enum { MAX_READERS = 4, MAX_FOLDER = 1024, MAX_PATH = MAX_FOLDER + 128, MAX_VARIABLES = 1024 };
enum { BOOT_ID_SIZE = 36, MAX_LIBRARY_PATH = 4096, MAX_SPARE_FACTS = 1 << 15 };

/* Wants in folder.py says what these mean. */
enum { WANTS_CALLS = 1, WANTS_MKL_LOG = 2, WANTS_EVERY_LINE = 4, WANTS_LOGS_IN_ORDER = 8, WANTS_ANYTHING = 15 };
enum { WANTS_OPERANDS = 16, WANTS_ALL_OPERANDS = 32 };

/* What `run --library` and `run --one-thread` ask for. */
typedef struct {
    char target_paths[2][MAX_LIBRARY_PATH];  /* a BLAS and perhaps a LAPACK; empty if the calls stay where they are */
    char one_thread_files[MAX_LIBRARY_PATH]; /* each ends with a zero, and an empty one ends them all */
} Switches;

/* A file that the reader and all its processes map. */
typedef struct {
    _Atomic uint64_t version; /* 0 once the reader has gone */
    _Atomic uint64_t epoch; /* names the subfolder to write to; 0 while the reader wants nothing */
    _Atomic uint64_t wants; /* the WANTS_ flags */
    _Atomic uint64_t unwritten_calls; /* for want of a file */
    _Atomic uint64_t missed_calls;    /* that passed while the tracer could not look */
    _Atomic int64_t looking_since_ns; /* at operands; earlier calls do not count as repeated */
    _Atomic int64_t head_starts;      /* that threads can still take: see budget.h */
    int64_t origin_ns; /* of its time stamps */
    int64_t live_pid;  /* its process id if it reads while the program runs, else 0 */
    uint64_t stdout_device, stdout_inode; /* of the pipe or terminal that it reads, if it is `run` */
    char boot_id[BOOT_ID_SIZE];           /* of its machine, as another may see the folder too */
    char variable_names[MAX_VARIABLES]; /* that it wants the values of, with spaces between */
    char library_path[MAX_LIBRARY_PATH]; /* of the tracer, for LD_PRELOAD */
    _Atomic int64_t write_error;         /* the errno behind the last of the unwritten calls */
    /* The facts of processes that can open no file there any more, as after setuid or chroot. */
    _Atomic uint64_t spare_size;
    char spare_facts[MAX_SPARE_FACTS];
    Switches switches;
} Control;

typedef struct {
    Control *control;
    char folder[MAX_FOLDER];
    char variables[MAX_VARIABLES]; /* as fields, from when the process joined */
    _Atomic uint64_t announced_epoch;
} Reader;

extern Reader readers[MAX_READERS];
extern _Atomic size_t reader_count;
extern Switches switches; /* of the innermost `run` that has any */
extern bool is_switching; /* whether there are any */

static inline uint64_t epoch_of(const Reader *reader)
{
    return atomic_load_explicit(&reader->control->epoch, memory_order_acquire);
}

/* Any of these flags. */
static inline bool wants(const Reader *reader, uint64_t flags)
{
    const Control *control = reader->control;
    return USUALLY(atomic_load_explicit(&control->epoch, memory_order_acquire))
           && atomic_load_explicit(&control->wants, memory_order_relaxed) & flags;
}

static inline bool does_anyone_want(uint64_t flags)
{
    for (size_t i = 0; i < reader_count; i++)
        if (USUALLY(wants(&readers[i], flags)))
            return true;
    return false;
}

static inline bool is_run(const Reader *reader)
{
    return reader->control->live_pid;
}

/* Not for two threads at once. False if there is no room for another, or its folder cannot be used. */
bool join_reader(const char *folder, size_t length);

bool is_anyone_reading(void);
bool is_only_switching(void); /* as under `--trace none` */
bool does_run_want(uint64_t flags);
bool does_anyone_want_the_whole_log(void); /* in place of the tracer's own calls */

/* Whether descriptor 1 is the one that `run` reads. */
bool is_stdout_of(const Reader *reader);
bool prints_to_run(void);
const char *kind_of_stdout(void); /* "pipe" if another process may pass it on, else "file" */

/* Add as fields the names and values of those variables that the reader has asked for. */
void add_variables(Text *fields, const Reader *reader, char *const *environment);

const char *control_path(Text *path, const char *folder);
void add_epoch_folder(Text *path, const Reader *reader, uint64_t epoch);

RARE void count_missed_call(void);
void count_unwritten_call(Reader *reader, int error);

#endif
