"""All that the recorder says of a program: one type for each cause."""

from mkltrace.model.diagnostics import blind_spot, note, warning

_NO_TRACER = (
    "{reason}. Only logs that reach stdout are read: calls of OpenBLAS, BLIS and FFTW are unseen, "
    "and so are those of a process whose stdout is redirected"
)

# The tracer itself.
NO_TRACER = blind_spot("no-tracer", _NO_TRACER + ". If MKL's log is enough, say so with `--trace mkl`")
STDOUT_ONLY = warning("stdout-only", _NO_TRACER)
CANNOT_CAPTURE = blind_spot("cannot-capture", "{reason}")
NOT_LOADED = blind_spot("tracer-not-loaded", "the tracer was not loaded into any process, so all calls are unseen")
NO_LIBRARY = blind_spot("no-library", "no BLAS, LAPACK or FFT library was loaded, so nothing could be traced")
NO_ROOM = blind_spot(
    "no-room", "the tracer could not record all calls in {folder} ({reason}); MKLTRACE_TMPDIR chooses another place"
)
FOLDER_REMOVED = blind_spot(
    "folder-removed",
    "the tracer's folder {folder} was removed, so calls may be unseen: set MKLTRACE_TMPDIR to a safer place",
)
MISSED_CALLS = blind_spot(
    "missed-calls", "the tracer missed calls, such as those of a signal handler or of a BLAS that was bound late"
)
TABLE_FULL = blind_spot("table-full", "the tracer's table of {name} is full, so calls may be unseen")

# Libraries and routines.
STATIC_MKL = blind_spot("static-mkl", "{name} has static MKL, whose calls only its log shows: {remedy}")
STATIC_BLAS = blind_spot(
    "static-blas", "{name} has a static {detail} linked in, whose calls the tracer cannot see: link it dynamically"
)
SPARSE_THREADS = blind_spot(
    "sparse-threads",
    "while one thread is in a sparse call, MKL logs no call of another, so some may be unseen: link MKL dynamically",
)
UNPATCHED = blind_spot(
    "unpatched-library", "the tracer could not catch all calls of {name}, because of how that is linked or protected"
)
DLSYM = blind_spot(
    "dlsym", "{name} was looked up with dlsym({detail}), which the tracer cannot follow there, so it is unseen"
)
DLMOPEN = blind_spot(
    "dlmopen", "{name} was loaded with dlmopen, where the tracer cannot follow, so its calls are unseen"
)
UNKNOWN_ROUTINE = blind_spot(
    "unknown-routine", "{symbol} is not in the tracer's table, so its calls have no shape and no time"
)
UNLOGGED_ROUTINE = warning(
    "unlogged-routine", "{symbol} is in neither the tracer's table nor MKL's log, so its calls have no shape or time"
)
UNSEEN_PLAN = blind_spot(
    "unknown-plan", "{symbol} ran a plan that the tracer did not see being made, so it has no shape"
)
UNKNOWN_FFT = blind_spot(
    "unknown-fft", "the tracer does not know how {release} computes FFTs in {name}, so those are unseen"
)
UNKNOWN_PYTHON = warning(
    "unknown-python", "the tracer does not know this Python ({name}), so its calls count, but not by their lines"
)

# Processes.
STATIC_PROGRAM = blind_spot(
    "static-program", "{name} is a static program, which the tracer cannot enter: link it dynamically"
)
CLOSED_PROGRAM = blind_spot("closed-program", "{name} {trait}, so the tracer cannot see its calls")
UNTRACED_CHILD = blind_spot(
    "untraced-child", "{name} was started without LD_PRELOAD or MKLTRACE_READERS, so its calls are unseen: pass them on"
)
OTHER_USER = blind_spot(
    "other-user",
    "{name} ran as another user, to whom the tracer's folder is closed, so calls are unseen: run mkltrace as that user",
)
OUT_OF_REACH = blind_spot(
    "out-of-reach",
    "{name} could not find the tracer's files, so calls are unseen: in a container or a chroot, run mkltrace inside it",
)
LOG_ELSEWHERE = blind_spot(
    "log-elsewhere", "the calls of {name} can only be read from its log on stdout, but {reason}, so some may be unseen"
)
SILENT_RANKS = blind_spot(
    "silent-ranks",
    "{how_many} ran under the tracer or sent a log, so others may be unseen: put `mkltrace run` inside the launcher",
)
OLDER_PROCESS = blind_spot(
    "older-process",
    "process {pid} was started before the block and worked during it, so its calls are missing: "
    "start the workers inside the block, after stopping those that joblib or a fork server keeps; "
    "or use `mkltrace run` in place of capture()",
)
LEFT_RUNNING = blind_spot("left-running", "the program left a process running, whose later calls are not counted{name}")
OUTPUT_CLOSED = blind_spot("output-closed", "its output was closed, so later calls may be missing")

# Switches.
SWITCHED = note("switched", "Under --library, {account}.")
PARTLY_SWITCHED = warning("partly-switched", "not all calls were switched: {account}")
NOT_SWITCHED = warning("not-switched", "no call was switched to {target}: {reasons}")
NOT_ONE_THREAD = warning("not-one-thread", "--one-thread {file} had no effect: {reason}")

# Regions.
LATE_MARKERS = warning(
    "late-markers",
    "markers or phases were written some time after they were printed, so calls may be in the wrong regions: "
    "flush stdout after each",
)
MARKERS_FROM_STDOUT = note(
    "markers-from-stdout",
    "Some regions go by the order of lines on stdout. That is right only if their markers were flushed at once.",
)
WORKERS_FROM_STDOUT = warning(
    "workers-from-stdout",
    "calls that came on stdout do not say which worker made them, so they lie outside the regions of workers",
)
