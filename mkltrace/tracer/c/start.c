/* The ways into the tracer. `run` preloads it, and `capture` loads it with ctypes. It exports no name of a BLAS. */
#include "environment.h"
#include "executables.h"
#include "fft_extensions.h"
#include "hooks.h"
#include "patching.h"
#include "printing.h"
#include "python.h"
#include "threads.h"

__attribute__((weak)) const char *gnu_get_libc_version(void);

static bool has_started;

/* The loader holds its lock, or no other thread exists yet. */
__attribute__((constructor)) static void on_load(void)
{
    int program_errno = errno;
    if (!has_started && gnu_get_libc_version) { /* a child with another C library is left alone */
        has_started = true;
        set_up_clocks();
        set_up_threads();
        note_our_loader();
        join_inherited_readers();
    }
    if (reader_count)
        patch_new_modules(false);
    errno = program_errno;
}

/* gprof's hook. Every library calls it if it exists, once relocated and before its constructors. Wrapping dlopen
 * would also tell of new libraries, but would change where it searches, which depends on its caller. */
__attribute__((no_sanitize("address", "thread"))) EXPORTED void __gmon_start__(void)
{
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
    if (!has_started) /* a build for `make sanitize` must not run before its sanitizer is ready */
        return;
#endif
    on_load();
}

/* With the GIL. */
EXPORTED bool mkltrace_join(const char *folder)
{
    if (!join_reader(folder, strlen(folder)))
        return false;
    expect_python_trial();
    close_shortcuts();
    patch_new_modules(true);
    if (try_python(NULL) == 0)
        patch_imported_fft_extensions();
    return true;
}

/* Returns whether `run` has got the marker, which then need not be printed. */
EXPORTED bool mkltrace_mark(const char *line)
{
    record_marker(line);
    return does_run_want(WANTS_ANYTHING);
}

EXPORTED void *mkltrace_stub_for(const char *name, void *function)
{
    return stub_or_function(name, function);
}
