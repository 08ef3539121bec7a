"""However a program is started, it runs as it does alone, and its calls count or the true cause is named."""

import os
import re
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from mkltrace.tracer.elf import ElfFile
from mkltrace.tracer.programs import program_at
from tests.support import COMMAND, need
from tests.tracer.support import PROGRAMS, Traced, build, files_of

TELLS = """#include <stdio.h>
double cblas_ddot(int, double *, int, double *, int);
int main(int count, char **words, char **variables) {
    puts(words[1]);
    while (*variables) puts(*variables++);
    return cblas_ddot(0, NULL, 1, NULL, 1);
}"""
FUNCTIONS = re.findall(r"^    BY\((\w+)", (PROGRAMS / "starts.c").read_text(), re.MULTILINE)
AS_NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"


@pytest.fixture(scope="module")
def tells(tmp_path_factory):
    """Prints its argument and its environment, and makes one call."""
    folder = tmp_path_factory.mktemp("tells")
    (folder / "tells.c").write_text(TELLS)
    return build(folder, "tells.c", "reference")


@pytest.fixture
def _can_change_user():
    if os.geteuid() != 0 or not shutil.which("setpriv"):
        pytest.skip("only root can become another user")


def blind_spots(traced):
    return [each["code"] for each in traced.profile["diagnostics"] if each["severity"] == "blind-spot"]


def alone(script):
    return subprocess.check_output(["sh", "-c", script], text=True)


def test_a_child_with_its_own_environment_is_traced_and_sees_just_that_environment(tmp_path, tells):
    starts = build(tmp_path, "starts.c", None, "-w")
    script = "cd /; " + "; ".join(f"{starts} {function} {tells}" for function in FUNCTIONS)
    traced = Traced(tmp_path, "sh", "-c", script)
    assert sorted(traced.stdout.split()) == sorted(alone(script).split())
    assert traced.stdout.count("it's") == traced.profile["calls"] == 12
    assert (traced.stderr, traced.profile["complete"]) == ("", True)


def test_so_are_its_descendants_and_their_own_settings_stay(tmp_path, tells):
    (tmp_path / "job").write_text(f"#!/bin/bash\n{tells} deep\ntrue\n")
    (tmp_path / "job").chmod(0o755)
    script = f"cd {tmp_path}; env -i LD_PRELOAD=libm.so.6 ASAN_OPTIONS= ./job"
    traced = Traced(tmp_path, "sh", "-c", script)
    assert sorted(traced.stdout.split()) == sorted(alone(script).split())
    assert (traced.profile["calls"], traced.profile["complete"]) == (1, True)


def test_such_a_child_has_its_regions_and_the_rank_of_its_run(tmp_path):
    call = f"ctypes.CDLL({str(files_of('reference')[0])!r}).cblas_ddot(0, None, 1, None, 1)"
    code = f"import ctypes, mkltrace\nwith mkltrace.region('fit'): {call}"
    traced = Traced(tmp_path, "env", "-i", sys.executable, "-c", code, env={"PMI_RANK": "3"})
    assert (traced.counts("region", "rank"), traced.stdout) == ({("fit", 3): 1}, "")


def test_a_capture_has_such_a_child_too(tells):
    start = f"subprocess.run([{str(tells)!r}, 'ran'], env={{}})"
    code = f"import mkltrace, subprocess\nwith mkltrace.capture() as trace: {start}\nprint(trace.calls)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "ran\n1\n"


def test_a_child_with_address_sanitizer_starts(tmp_path):
    (tmp_path / "tells.c").write_text(TELLS)
    app = build(tmp_path, "tells.c", "reference", "-fsanitize=address")
    traced = Traced(tmp_path, "env", "-i", "ASAN_OPTIONS=detect_leaks=0", app, "ran")
    assert (traced.stdout, traced.stderr, traced.profile["calls"]) == ("ran\nASAN_OPTIONS=detect_leaks=0\n", "", 1)


def test_a_start_through_the_loader_has_its_calls_and_sites(tmp_path, tells):
    loader = ElfFile(str(tells)).loader
    traced = Traced(tmp_path, "sh", "-c", f"cd {tells.parent}; {loader} ./app 1; env -i {loader} {tells} 2")
    assert (traced.counts("site"), traced.profile["complete"]) == ({".../tells.c:6": 2}, True)


@pytest.mark.parametrize(("function", "expected"), [("other", []), ("dgemm_", ["closed-program"])])
def test_a_child_with_musl_runs_and_is_a_blind_spot_only_with_a_blas(tmp_path, function, expected):
    source = f'int puts(const char *); void {function}(void) {{}} int main(void) {{ puts("converted"); }}'
    (tmp_path / "tool.c").write_text(source)
    subprocess.run([need(shutil.which("musl-gcc"), "musl-tools"), "tool.c", "-o", "tool"], cwd=tmp_path, check=True)
    traced = Traced(tmp_path, "sh", "-c", "./tool && env -i ./tool", trace=None)
    assert (traced.stdout, blind_spots(traced)) == ("converted\n" * 2, expected)


@pytest.mark.parametrize(("function", "expected"), [("exit", []), ("dlopen", ["closed-program"])])
@pytest.mark.parametrize("start", [[], ["env"]])
def test_a_32_bit_program_gets_no_complaint_from_its_loader(tmp_path, start, function, expected):
    libc = need(next(Path("/usr/lib32").glob("libc.so.6"), None), "libc6-i386")
    source = f"""void _exit(int); void (*unused)(void) = 0; void {function}();
        void _start(void) {{ if (unused) {function}(0); _exit(0); }}"""
    (tmp_path / "old.c").write_text(source)
    subprocess.run(["gcc", "-w", "-m32", "-nostdlib", "old.c", libc, "-o", "old"], cwd=tmp_path, check=True)
    traced = Traced(tmp_path, *start, "./old")
    assert (traced.exit_code, "ld.so" in traced.stderr, blind_spots(traced)) == (0, False, expected)


@pytest.mark.usefixtures("_can_change_user")
@pytest.mark.parametrize(("command", "expected"), [("./app 1", ["other-user"]), ("uname", [])])
def test_a_child_of_another_user_is_a_blind_spot_if_it_could_call_a_blas(tmp_path, tells, command, expected):
    shutil.copy(tells, tmp_path)
    tmp_path.chmod(0o755)
    traced = Traced(tmp_path, "sh", "-c", f"./app 1; {AS_NOBODY} {command}")
    assert (traced.exit_code, "ld.so" in traced.stderr, blind_spots(traced)) == (0, False, expected)


@pytest.mark.usefixtures("_can_change_user")
@pytest.mark.parametrize(("step", "calls", "expected"), [("", 1, []), ("setuid(65534);", 0, ["closed-program"])])
def test_a_starter_with_musl_passes_the_tracer_on_unless_it_changes_the_user(tmp_path, tells, step, calls, expected):
    (tmp_path / "start.c").write_text(
        f"#include <unistd.h>\nint main(int c, char **v) {{ {step} execv(v[1], v + 1); }}"
    )
    subprocess.run([need(shutil.which("musl-gcc"), "musl-tools"), "start.c", "-o", "start"], cwd=tmp_path, check=True)
    shutil.copy(tells, tmp_path)
    tmp_path.chmod(0o755)
    traced = Traced(tmp_path, "./start", "./app", "ran")
    assert (traced.stdout.split()[0], traced.profile["calls"], blind_spots(traced)) == ("ran", calls, expected)


@pytest.mark.parametrize("bit", [stat.S_ISUID, stat.S_ISGID])
def test_a_set_id_bit_that_changes_no_rights_does_not_keep_the_tracer_out(tmp_path, tells, bit):
    Path(shutil.copy(tells, tmp_path)).chmod(0o755 | bit)
    traced = Traced(tmp_path, "env", "-i", "./app", "ran")
    assert (traced.stdout, traced.profile["calls"], blind_spots(traced)) == ("ran\n", 1, [])


@pytest.mark.usefixtures("_can_change_user")
@pytest.mark.parametrize("bit", [stat.S_ISUID, stat.S_ISGID])
def test_one_that_does_is_a_blind_spot_and_is_given_no_variables(tmp_path, tells, bit):
    os.chown(shutil.copy(tells, tmp_path), 65534, 65534)
    (tmp_path / "app").chmod(0o755 | bit)
    traced = Traced(tmp_path, "env", "-i", "./app", "ran")
    assert (traced.stdout, blind_spots(traced)) == ("ran\n", ["closed-program"])


@pytest.mark.usefixtures("_can_change_user")
def test_a_process_that_gives_up_its_rights_and_then_calls_is_a_blind_spot(tmp_path):
    blas = f"ctypes.CDLL({str(files_of('reference')[0])!r})"
    code = f"import ctypes, os; blas = {blas}; os.setuid(65534); blas.cblas_ddot(0, None, 1, None, 1)"
    assert blind_spots(Traced(tmp_path, sys.executable, "-c", code)) == ["other-user"]


def test_the_files_of_a_program_and_its_libraries_tell_what_it_could_do(tmp_path, tells):
    renamed = shutil.copy(tells, tmp_path / "git")
    programs = [renamed, *map(shutil.which, ["sh", "sleep", "uname"])]
    assert [program_at(str(path)).may_hide_calls(has_tracer=False) for path in programs] == [True, True, False, False]


@pytest.mark.parametrize("variables", [{}, {"TMPDIR": "/var/tmp"}])
def test_the_tracer_s_folder_is_not_in_the_program_s_temporary_folder(tmp_path, variables):
    traced = Traced(tmp_path, "sh", "-c", 'dirname "$MKLTRACE_READERS"; echo "${TMPDIR:-/tmp}"', env=variables)
    ours, its = traced.stdout.split()
    assert ours != its


def test_a_program_that_removes_its_temporary_folder_closes_its_files_and_moves_loses_no_call(tmp_path):
    (tmp_path / "scratch").mkdir()
    code = f"""if 1:
        import ctypes, os, shutil
        dot = ctypes.CDLL({str(files_of("reference")[0])!r}).cblas_ddot
        for step in lambda: shutil.rmtree("scratch"), lambda: os.closerange(0, 1000), lambda: os.chdir("/"), int:
            for _ in range(1000):
                dot(0, None, 1, None, 1)
            step()
    """
    traced = Traced(tmp_path, sys.executable, "-c", code, env={"TMPDIR": str(tmp_path / "scratch")})
    assert (traced.profile["calls"], traced.profile["complete"]) == (4000, True)


def test_the_next_run_removes_the_folder_of_a_killed_one_but_not_that_of_a_live_one(tmp_path):
    (place := tmp_path / "place").mkdir()
    variables = {"MKLTRACE_TMPDIR": str(place)}
    command = [*COMMAND, "run", "--", "sh", "-c", "echo ready; read word"]
    with subprocess.Popen(command, env=os.environ | variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        Traced(tmp_path, "true", env=variables)
        assert len(os.listdir(place)) == 1
        run.send_signal(signal.SIGKILL)
    Traced(tmp_path, "true", env=variables)
    assert os.listdir(place) == []


def test_the_ranks_of_a_launcher_inside_srun_are_told_apart(tmp_path, tells):
    script = f"for rank in 0 1 2; do PMI_RANK=$rank PMI_SIZE=3 {tells} 1; done"
    traced = Traced(tmp_path, "sh", "-c", script, env={"SLURM_PROCID": "0", "PMIX_RANK": "0"})
    assert (traced.counts("rank"), traced.profile["complete"]) == ({0: 1, 1: 1, 2: 1}, True)
