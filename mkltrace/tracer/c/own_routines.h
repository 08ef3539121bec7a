/* Routines that a module which is no BLAS defines for itself and exports, as GROMACS does.
 *
 * The module calls them through its own slots, so they can be traced. But so do the routines among themselves, and
 * only its name says that such a function is what it seems.
 */
#ifndef MKLTRACE_OWN_ROUTINES_H
#define MKLTRACE_OWN_ROUTINES_H

#include "mkl_log.h"
#include "openmp.h"

extern THREAD_LOCAL EnteredCall entered_routine;

/* During a scan. */
bool has_own_routines(const Image *image);
bool may_bypass_its_slots(const Image *image); /* in calling those */

/* Whether that spelling is proof enough that a function of such a module is the routine: ddot_ is, ddot is not. */
bool is_trusted_name(const Symbol *symbol, const char *spelling);

/* Whether this thread works for such a routine, so that its calls are inner ones. */
static inline bool is_inside_own_routine(void)
{
    return RARELY(entered_routine.return_slot) ? is_still_in(&entered_routine) : current_loan()->is_inside_own_routine;
}

/* As forward. */
void forward_to_own_routine(Call *call, const Hook *hook);

#endif
