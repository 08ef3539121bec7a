/* The functions that the tracer catches: what it does with each, and where their arguments are. */
#ifndef MKLTRACE_SYMBOLS_H
#define MKLTRACE_SYMBOLS_H

#include "trampoline.h"

enum { MAX_SYMBOL = 64 };

typedef enum {
    LETTER,
    INT32,   /* an int or an enumeration of C */
    INT64,   /* a long, a size_t or a pointer */
    INTEGER, /* of 32 or 64 bits, as the library was built */
} Type;

typedef enum {
    VALUE,
    POINTER,
    LIST,          /* a pointer to as many as the argument at `length_index` says */
    VALUE_OR_LIST, /* likewise, but one alone is passed by value */
    LIST_OF_DIMS,  /* likewise, of FFTW's triples of a length and two strides */
    RESULT,
    CONSTANT, /* the function's name implies it: the value is `constant` */
    SAME,     /* whether it is the same pointer as the one at `other_position` */
} Passing;

typedef enum {
    SHAPE,
    WORKSPACE_SIZE, /* all that matters is whether it is a query */
    OUTPUT,         /* known after the call: LAPACK's info, or the handle of a new plan */
} Role;

typedef struct {
    const char *name; /* NULL ends a list of arguments */
    Role role;
    Type type;
    Passing passing;
    uint8_t position; /* among the words of the call */
    union {
        int8_t length_index; /* in the list of arguments */
        int8_t constant;
        int8_t other_position;
    };
} Argument;

/* In which modules a function is caught. */
typedef enum { IN_CALLERS = 0, IN_MKL = 1, IN_PRINTERS_OF_MARKERS = 2 } Scope;

/* MKL has a limit of threads for each of these, and numbers them so. */
typedef enum { BLAS_DOMAIN = 1, FFT_DOMAIN = 2, LAPACK_DOMAIN = 5 } Domain;

typedef struct Hook Hook;

/* Returns whether it has made the call. If not, the real function is jumped to as if the tracer were not there. */
typedef bool Handler(Call *call, Hook *hook);

typedef struct {
    const char *name; /* without the decorations of any one library or compiler */
    Handler *handler;
    const char *routine; /* as MKL prints it; NULL for what is no part of a BLAS or an FFT library */
    uint8_t word_count;
    bool returns_complex; /* Intel's Fortran passes such a result as a first argument, which positions leave out */
    uint8_t domain;
    const Argument *arguments;
    uint16_t form; /* see operands_form.h; 0 if its operands are unknown */
    bool is_double;
    uint8_t scope; /* flags of Scope */
} Symbol;

Handler trace_call, trace_geadd, count_unknown_call;                /* calls.c */
Handler make_plan, set_plan_option, copy_plan, drop_plan, run_plan; /* plans.c */
Handler lend_to_gomp, lend_to_kmp;                                  /* openmp.c */
Handler copy_write, copy_writev;                                    /* printing.c */
Handler look_after_printing, look_after_formatting;
Handler watch_isatty;                                               /* python.c */
Handler choose_log_switch, pause_log_of_thread, tell_time;          /* mkl_log.c */
Handler skip_banner, take_vfprintf, take_vfprintf_chk, take_fputs, skip_flush;
Handler watch_getenv, watch_dlmopen;                                /* blind_spots.c */
Handler watch_execv, watch_execve, watch_execle, watch_fexecve;     /* children.c */
Handler watch_posix_spawn, watch_system;
Handler watch_dlopen, wrap_dlsym, wrap_dlclose;                     /* patching.c */

/* NULL for a function that is left alone. */
const Symbol *symbol_named(const char *spelling);
const Symbol *service_named(const char *spelling); /* among those that are no routines */
bool has_wide_name(const char *spelling); /* that asks for integers of 64 bits */
bool is_spelling_of(const char *spelling, const char *name);

/* MKL's `ddot` is Fortran's. Another library's may take its arguments by value, so they must not be read. */
const Symbol *outside_mkl(const Symbol *symbol, const char *spelling);

#endif
