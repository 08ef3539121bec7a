/* What a process tells its readers besides its calls. */
#ifndef MKLTRACE_FACTS_H
#define MKLTRACE_FACTS_H

#include "readers.h"

/* Say that this process is there, and repeat its lasting facts, once in each epoch. */
void announce_process(Reader *reader);

/* A program that this process is about to start. */
typedef struct {
    const char *program;
    char *const *environment;
    bool has_tracer;         /* in its environment */
    const char *stdout_kind; /* "run" for the reader's own, else as kind_of_stdout says */
    int error;               /* the errno with which it will fail to open the tracer's files, or 0 */
} Child;

/* A fact is a line in a file that all processes append to. facts.py says what each topic means. */
void report_child(Reader *reader, const Child *child); /* on the tracer's own stack */
void report_lasting_fact(const char *topic, const char *subject, const char *detail); /* to later readers too */
/* Once in an epoch, which `reported_epochs` keeps track of. */
void report_fact_once(_Atomic uint64_t *reported_epochs, const char *topic, const char *subject, const char *detail);
void report_switch(const char *outcome, const char *subject, const char *path); /* see switching.py */
void report_library(const char *path);
bool has_library(void);

#endif
