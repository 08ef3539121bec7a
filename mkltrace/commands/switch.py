"""Choose the library that a program's calls are sent to, and run a program so without recording it."""

import ctypes
import os
import shutil
import signal
from collections.abc import Sequence
from contextlib import closing, suppress
from importlib import import_module

from mkltrace.errors import Error
from mkltrace.launch.starting import run_unwatched
from mkltrace.measure.installed import InstalledLibrary, choose_libraries
from mkltrace.model.diagnostics import Diagnostic
from mkltrace.tracer.folder import Folder, Switches, Wants

_SIGNS_OF_A_BLAS = ("dgemm_", "dgemm_64_", "scipy_dgemm_", "scipy_dgemm_64_", "cblas_dgemm")
_MKL_FRONT = "libmkl_rt"


def choose_switches(library: str | None, one_thread_files: Sequence[str]) -> Switches:
    """Return what the values of --library and --one-thread mean."""
    if not all(one_thread_files):
        raise Error("--one-thread needs a path, or the start of a file's name")
    files = tuple(os.path.abspath(file) if os.sep in file else file for file in one_thread_files)
    if library is None:
        return Switches((), files)
    (installed,) = choose_libraries([library])
    return Switches(_checked_paths(installed), files)


def run_switched(command: Sequence[str], switches: Switches, rank: int | None) -> tuple[int, list[Diagnostic]]:
    """Run it to its end. Return its exit code, and what came of the switches."""
    path = shutil.which(command[0]) or command[0]
    with closing(Folder(switches=switches)) as folder:
        epoch_folder = folder.start_epoch(Wants.NOTHING)
        environment = {**os.environ, **folder.variables_for(os.environ, path)}
        # The program need not wait for this import, which takes as long as all before it.
        exit_code = run_unwatched(command, environment, meanwhile=lambda: import_module("mkltrace.tracer.facts"))
        from mkltrace.tracer.facts import ChildProgram, Facts  # noqa: PLC0415

        facts = Facts(rank=rank, switches=switches)
        facts.add_main_program(ChildProgram(path, has_tracer=True, stdout="file", variables=environment))
        with suppress(FileNotFoundError):  # the program has removed the folder
            facts.read(epoch_folder)
        facts.add_lines(folder.spare_facts(0))
    return exit_code, list(facts.switch_diagnostics())


def _checked_paths(library: InstalledLibrary) -> tuple[str, ...]:
    real_path = os.path.realpath(library.path)
    folder, name = os.path.split(real_path)
    if name.startswith(_MKL_FRONT):  # the tracer loads its layers, which lie beside the real file
        core = name.replace(_MKL_FRONT, "libmkl_core")
        if not os.path.exists(os.path.join(folder, core)):
            raise Error(f"--library {library.path} cannot be used, as {core} is not beside it")
        return (real_path,)
    if name.startswith("libmkl_"):
        raise Error(f"--library {library.path} is only a part of MKL: give its {_MKL_FRONT}")
    if problem := _try_in_a_child(library.path):
        raise Error(f"--library {library.path} {problem}")
    # Beside any other BLAS, the reference LAPACK would only replace the program's own, which may be faster.
    has_partner = name.startswith("libblas.") and "blis" not in os.path.basename(folder)
    return library.paths if has_partner else (library.path,)


def _try_in_a_child(path: str) -> str:
    """Return what is wrong with the library. Its constructors may crash, and must not start threads in this process."""
    our_end, its_end = os.pipe()
    if not (pid := os.fork()):
        try:
            os.environ["OPENBLAS_NUM_THREADS"] = "1"
            os.write(its_end, _problem_with(path).encode(errors="replace") + b"\n")
        finally:
            os._exit(0)
    os.close(its_end)
    with open(our_end, "rb") as pipe:
        answer = pipe.readline().decode(errors="replace")
    if signal.getsignal(signal.SIGCHLD) != signal.SIG_IGN:
        os.waitpid(pid, 0)
    return answer.strip() if answer else "ends the process that loads it"


def _problem_with(path: str) -> str:
    try:
        library = ctypes.CDLL(path)
    except OSError as error:
        return f"does not load: {str(error).removeprefix(f'{path}: ')}"
    return "" if any(hasattr(library, name) for name in _SIGNS_OF_A_BLAS) else "is no BLAS: it has no DGEMM"
