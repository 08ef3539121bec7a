/* Switch MKL's own log on for the calls that the tracer does not see, and take its lines as they are printed.
 *
 * A shared MKL asks mkl_serv_verbose_mode for the address of its switch, and a BLAS or LAPACK routine keeps that
 * address. Inside a traced call we answer with the real switch, which is off, so a DGEMM never pays for the log.
 * Elsewhere we answer with one that is on. So sparse BLAS, random numbers and whatever the table lacks are logged.
 *
 * A static MKL cannot be asked. It finds MKL_VERBOSE set, and logs every call.
 *
 * A line that only we wanted goes to the readers and nowhere else, and MKL's flush of all files after it is left out.
 */
#ifndef MKLTRACE_MKL_LOG_H
#define MKLTRACE_MKL_LOG_H

#include "hooks.h"

/* The routine that this thread has entered through a stub. */
typedef struct {
    const uintptr_t *return_slot; /* NULL if there is none */
    uintptr_t return_address;
    bool is_in_table; /* if not, the tracer does not see it return, and its line has more to tell */
} EnteredCall;

typedef enum { NOBODY, READERS, USER } Wisher; /* of the log */

extern THREAD_LOCAL EnteredCall entered_call;
extern THREAD_LOCAL Wisher log_paused_for;

/* Whether this thread has not left that call yet. */
bool is_still_in(const EnteredCall *call);

bool is_called_by_mkl(const Call *call);

/* Whether MKL makes this call itself, as a part of one that it is going to log: a DGEMM inside PDPOTRF. */
static inline bool is_part_of_a_logged_call(const Call *call)
{
    return RARELY(log_paused_for != NOBODY) && is_called_by_mkl(call);
}

/* Whether a call that the tracer passes over would be logged. */
bool has_log(const Library *library);

/* The handler of getenv, for MKL_VERBOSE. */
bool answer_for_mkl_verbose(Call *call, Hook *hook);

/* Whether that module has MKL linked in. */
bool holds_mkl(const Module *module);

#endif
