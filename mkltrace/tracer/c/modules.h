/* The executable and the libraries that this process has loaded, and what each is to the tracer. */
#ifndef MKLTRACE_MODULES_H
#define MKLTRACE_MODULES_H

#include "image.h"
#include "library.h"
#include "symbols.h"

/* Never freed or moved. Only a scan may look inside its image, which may have been unloaded since. */
typedef struct {
    Image image;
    const char *path, *file_name;
    int64_t modified_ns; /* of the file, which may be rebuilt before the reader looks into it */
    bool is_caller;  /* its imports are patched. Those of a BLAS are not, so only outermost calls count. */
    bool is_library; /* it defines BLAS, LAPACK or FFT routines. PyTorch's main library is both. */
    Library library;
    _Atomic bool calls_itself_visibly; /* it is both, and its calls of its own routines go through patched slots */
    bool has_shared_switch; /* it is a part of MKL, or asks for the log's switch as those do: see mkl_log.h */
    _Atomic bool has_mkl;   /* that, or it exports MKL, or has a static one that logs */
    const int *_Atomic users_switch; /* whether the user wants the lines that it prints; NULL if it prints no log */
    bool may_print_markers;
    /* Under a switch. */
    bool came_with_program;        /* when the process started */
    _Atomic bool came_with_target; /* when we loaded that, or it is the target's very file */
    _Atomic bool is_made_global;   /* by us, as MKL needs that of its inner layers and of its OpenMP */
    _Atomic bool keeps_one_thread;
    _Atomic int integer_width; /* see conventions.c */
    Library library_on_target; /* what a layer is once its own calls have moved */
    _Atomic bool is_loaded;
} Module;

/* Whether a function of that module and spelling is the routine that it seems. */
bool is_routine_of(const Module *module, const Symbol *symbol, const char *spelling);

Module *module_at(const void *address); /* it takes no lock */

extern _Atomic uint64_t unloads_scanned;

/* After an unloading, an address may mean something else. */
static inline uint64_t unload_count(void)
{
    return atomic_load_explicit(&unloads_scanned, memory_order_relaxed);
}

/* Bring the list up to date, and show `on_new` each module that may be new. Scans exclude each other.
 *
 * No other thread may be halfway through loading a library. That is so inside dlopen; elsewhere say `wait_for_loader`.
 */
void scan_modules(void (*on_new)(Module *module), bool wait_for_loader);

/* During a scan: the loaded module after this one, or the first for NULL. */
Module *next_module(const Module *module);

#endif
