"""Snapshots, SIGTERM and the status line. Snapshots come every 50 ms here, and each test waits for what it needs."""

import fcntl
import io
import json
import os
import pty
import resource
import shlex
import signal
import struct
import subprocess
import sys
import termios
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

import mkltrace as api
from mkltrace.cli.run_output import RunOutput
from mkltrace.commands import snapshots
from mkltrace.files.folders import saved_data
from mkltrace.units import long_duration
from tests.support import COMMAND, begin, dot, end, gemm, ingest, mkltrace, saved
from tests.tracer.support import build_text

HURRIED = """
from mkltrace.commands import snapshots
snapshots.INTERVAL_S, snapshots._MAX_LOAD = 0.05, 0.5
from mkltrace.cli import main
main()
"""
# A DGEMM stays under way, as its matrix is a trap. Meanwhile a fork opens a region, whose marker so has to wait for
# that call. There 3,000 DDOTs return, and then the fork is stuck too.
STUCK = """#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
double cblas_ddot(int, double *, int, double *, int);
void cblas_dgemm(int, int, int, int, int, int, double, double *, int, double *, int, double, double *, int);
static int ends[2];
static void wait_here(int signal) { write(ends[1], "", 1); sleep(60); _exit(signal); }
int main(void) {
    double x[4] = {0}, *trap = mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, wait_here);
    if (!pipe(ends) && !fork() && read(ends[0], x, 1) && puts("MKLTRACE_BEGIN late") && !fflush(stdout))
        for (int i = 0; i < 3000; i++) cblas_ddot(4, x, 1, x, 1);
    cblas_dgemm(102, 111, 111, 2, 2, 2, 1, x, 2, x, 2, 0, trap, 2);
    return 1;
}
"""
CALL = f"printf '{dot()}'"
UNTIL_TOLD = "read word"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextmanager
def started(*arguments, prelude="", env=None, **streams):
    """The product, in a process group of its own, which the end of the block kills."""
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
    command = [sys.executable, "-c", prelude + HURRIED, *arguments]
    with subprocess.Popen(
        command, start_new_session=True, env=os.environ | (env or {}), bufsize=0, **streams
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def shell(script, *options, **settings):
    return started("run", *options, "--", "sh", "-c", script, **settings)


def eventually(find):
    deadline = time.monotonic() + 60
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def profile_with(calls, path="p.json", running=0):
    def find():
        profile = json.loads(saved_data(str(path))) if os.path.exists(path) else {}
        return (profile.get("calls"), len(profile.get("running", []))) == (calls, running) and profile

    return eventually(find)


def codes(profile):
    return [each["code"] for each in profile["diagnostics"]]


def test_a_snapshot_leads_with_the_calls_under_way(tmp_path):
    build_text(tmp_path, STUCK, "reference")
    with started("run", "--operands", "off", "-o", "p.json.zst", "--", "./app"):
        first = profile_with(3000, "p.json.zst", running=2)
        call = first["running"][0]
        eventually(lambda: profile_with(3000, "p.json.zst", 2)["running"][0]["elapsed_ns"] > call["elapsed_ns"])
    assert (call["name"], call["args"]["k"], call["site"]) == ("DGEMM", 2, "app.c:14")
    assert first["runs"][0]["outside_ns"] < first["runs"][0]["wall_ns"]
    assert 0 < call["elapsed_ns"] < first["runs"][0]["wall_ns"]
    assert (first["complete"], first["runs"][0]["exit_code"], codes(first)) == (False, None, ["snapshot"])
    assert [each["site"] for each in api_load("p.json.zst").running] == ["app.c:14"] * 2


def test_a_snapshot_has_the_lines_outside_calls_so_far():
    Path("wait.py").write_text("import os\nos.read(0, 1)\n")
    with started("run", "-o", "p.json", "--", sys.executable, "wait.py"):
        eventually(lambda: "wait.py:2" in [row["site"] for row in profile_with(0).get("outside", [])[:1]])
    profile = profile_with(0)
    assert sum(row["time_ns"] for row in profile["outside"]) == profile["runs"][0]["wall_ns"]


def api_load(*paths):
    with pytest.warns(UserWarning, match="snapshot"):
        return api.load(*paths)


def snapshot_of_rank(rank, log, running):
    """A file as `run` writes it after an hour. Without calls under way, the rank has finished."""
    profile = json.loads(saved(ingest(log, name=f"rank {rank}")))
    run = {"command": "scf", "rank": rank, "wall_ns": 3600 * 10**9, "peak_memory_bytes": 0, "history": []}
    profile["runs"] = [run | {"exit_code": None if running else 0}]
    if running:
        profile |= {"complete": False, "running": running}
        profile["diagnostics"] = [{"code": "snapshot", "severity": "blind-spot", "message": "a snapshot"}]
    Path(f"{rank}.json").write_text(json.dumps(profile))
    return f"{rank}.json"


def dsyevd(minutes, rank):
    call = {"name": "DSYEVD", "library": "openblas", "args": {"n": 20000}, "site": "scf.py:88"}
    return call | {"elapsed_ns": minutes * 60 * 10**9, "rank": rank}


def test_snapshots_and_finished_ranks_make_one_report():
    files = [
        snapshot_of_rank(0, gemm(time="1800s"), []),
        snapshot_of_rank(1, dot(), [dsyevd(4, 1)]),
        snapshot_of_rank(2, "", [dsyevd(41, 2)]),
    ]
    lines = mkltrace(*files).stdout.splitlines()
    assert lines[:2] == [
        "DSYEVD n=20000 at scf.py:88 has run for 41 min (rank 2).",
        "DSYEVD n=20000 at scf.py:88 has run for 4 min (rank 1).",
    ]
    assert lines[3].endswith("exit code 0, 2 not finished")
    assert {"under way 2 2,700 s 25.0", "outside MKL 6,300 s 58.3"} <= {" ".join(line.split()) for line in lines}


@pytest.mark.parametrize("format", ["table", "markdown", "html"])
def test_a_program_that_is_still_in_its_first_call_has_a_report(format):
    done = mkltrace(snapshot_of_rank(0, "", [dsyevd(41, None)]), "--format", format)
    assert "DSYEVD n=20000 at scf.py:88 has run for 41 min." in done.stdout
    assert "filters left" not in done.stdout


def test_no_gate_passes_a_snapshot_or_offers_to():
    path = snapshot_of_rank(0, dot(), [dsyevd(1, 0)])
    for arguments in ["diff", path, path], ["baseline", path, "-o", "base.json"], ["diff", "base.json", "base.json"]:
        done = mkltrace(*arguments)
        assert (done.returncode, "--accept" in done.stdout + done.stderr) == (2, False)
        assert mkltrace(*arguments, "--accept", "snapshot").returncode == 2
        assert mkltrace(*arguments, "--accept", "saved-incomplete,interrupted,untyped").returncode == 2
    profile = api_load(path)
    for accept in (), "snapshot":
        with pytest.raises(api.Error, match="snapshot"):
            api.diff(profile, profile, accept=accept)
        with pytest.raises(api.Error, match="snapshot"):
            profile.save_baseline("other.json", accept=accept)


def test_snapshots_of_a_silent_pipe_leave_the_result_as_it_was():
    first, rest = begin("scf") + dot() + gemm(8) + gemm(9), gemm(8) + end("scf") + dot()
    options = ["--exclude", "DDOT", "-j", "1"]
    with started("-o", "p.json", *options) as process:
        process.stdin.write(first.encode())
        snapshot = profile_with(2)
        assert process.communicate(rest.encode()) == (b"", b"")
    assert (codes(snapshot), snapshot["left_out"][0]["calls"]) == (["snapshot"], 1)
    assert Path("p.json").read_text() == mkltrace("--format", "json", *options, stdin=first + rest).stdout
    assert os.listdir() == ["p.json"]


def test_a_snapshot_replaces_an_earlier_profile_and_writes_nothing_twice():
    Path("p.json").write_text(saved(ingest(gemm() * 5)))
    os.chmod("p.json", 0o600)
    with shell(f"echo one; {CALL}; {UNTIL_TOLD}; {CALL}; echo two", "-o", "p.json", "--log", "calls.log") as process:
        profile_with(1)
        assert process.communicate(b"\n") == (b"one\ntwo\n", b"")
    assert profile_with(2)["complete"]
    assert (api.load("calls.log").calls, os.stat("p.json").st_mode & 0o777) == (2, 0o600)
    assert sorted(os.listdir()) == ["calls.log", "p.json"]


def test_ranks_that_share_a_name_each_keep_one_file():
    def rank(number):
        variables = {"PMI_RANK": str(number), "PMI_SIZE": "2"}
        return shell(f"{CALL}; {UNTIL_TOLD}; {CALL}", "-o", "p.json", env=variables)

    with rank(0) as first:
        profile_with(1)
        with rank(1) as second:
            [spare] = eventually(lambda: list(Path().glob("p-*.json")))
            first.communicate(b"\n")
            assert f"this result is in {spare}" in second.communicate(b"\n")[1].decode()
    assert sorted(os.listdir()) == [spare.name, "p.json"]
    assert [profile_with(2, path)["runs"][0]["rank"] for path in ("p.json", spare)] == [0, 1]


def test_a_file_that_appears_meanwhile_is_not_replaced_by_a_snapshot():
    with started("-o", "p.json", "--passthrough") as process:
        process.stdin.write(b"no call yet, and so no snapshot\n")
        process.stderr.readline()
        Path("p.json").write_text("my notes")
        process.stdin.write(dot().encode())
        assert b"p.json exists, and is no earlier profile" in process.stderr.readline()
    assert Path("p.json").read_text() == "my notes"


def test_a_full_disk_costs_only_the_snapshots():
    no_room = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))"
    with started("-o", "p.json", prelude=no_room) as process:
        process.stdin.write(dot().encode())
        assert b"a snapshot was not saved, and later ones will be tried: File too large" in process.stderr.readline()
        assert os.listdir() == []
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        profile_with(1)
        process.communicate()
    assert (process.returncode, profile_with(1)["complete"]) == (0, True)


def test_a_stream_gets_only_the_whole_profile():
    with shell(f"{CALL}; sleep 0.3", "--format", "json", "-o", "/dev/stdout") as process:
        assert json.loads(process.communicate()[0])["complete"]


@pytest.mark.parametrize("whom", ["mkltrace", "program", "group"])
def test_sigterm_ends_a_run_with_the_whole_report(whom):
    with shell(f"{CALL}; echo $$; {UNTIL_TOLD}", "-o", "p.json") as process:
        pids = {"program": int(process.stdout.readline()), "mkltrace": process.pid, "group": -process.pid}
        profile_with(1)
        os.kill(pids[whom], signal.SIGTERM)
        assert process.wait(60) == 143
    assert (codes(profile_with(1)), os.listdir()) == (["ended-by-signal"], ["p.json"])


def test_sigterm_ends_a_pipe_with_the_whole_report():
    with started("-o", "p.json") as process:
        process.stdin.write(dot().encode())
        profile_with(1)
        process.terminate()
        assert process.wait(60) == 143
    assert "snapshot" not in codes(profile_with(1))
    assert not profile_with(1)["complete"]


def test_a_costly_snapshot_puts_off_the_next(monkeypatch):
    now_s, published = [0], []
    monkeypatch.setattr(snapshots.time, "monotonic", lambda: now_s[0])
    monkeypatch.setattr(snapshots.time, "thread_time", lambda: 0)
    monkeypatch.setattr(snapshots.time, "process_time", lambda: 2)  # the copy's, which is 1% of 200 s
    live = snapshots.Live(snapshots.Target("p.json", lambda file: published.append(json.load(file)), pytest.fail))
    profile, due = ingest(dot()), []

    def a_pass():
        for now_s[0] in 4, 5, 204, 205:
            due.append(live.is_due())
            if now_s[0] == 5:
                if live.fork():
                    break
                live._waiter.join()
        return profile

    assert live.during(a_pass).complete
    assert (due, [each["calls"] for each in published]) == ([False, True, False, True], [1])


@contextmanager
def terminal():
    ours, its = pty.openpty()
    fcntl.ioctl(its, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    with open(ours, "rb", buffering=0) as screen, open(its, "wb") as stream:
        yield screen, stream


@pytest.mark.parametrize("arguments", [["run", "--", "cat"], []], ids=["run", "pipe"])
def test_a_free_terminal_shows_one_line(arguments):
    with terminal() as (screen, stream), started(*arguments, stderr=stream) as process:
        process.stdin.write((dot() * 2 + gemm(time="7.00ms")).encode())
        shown = b""
        while b", 3 calls, DGEMM costs most (7.00 ms)" not in shown:
            shown += screen.read(1000)
    assert shown.startswith(b"\rmkltrace: 00:")
    assert b"\n" not in shown


@pytest.mark.parametrize("way", ["", "| cat"])
def test_a_terminal_that_the_program_s_output_reaches_shows_no_line(way):
    script = f"{shlex.join(COMMAND)} run -- sleep 0.7 {way}; echo over"
    with terminal() as (screen, stream):
        subprocess.run(script, shell=True, stdout=stream, stderr=stream, start_new_session=True, check=True)
        shown = b""
        while b"over" not in shown:
            shown += screen.read(1000)
    assert shown.startswith(b"mkltrace: warning: sleep 0.7: no calls")


def test_long_times_are_in_minutes_and_hours():
    texts = [long_duration(seconds * 10**9) for seconds in (12.3, 119, 41 * 60 + 59, 36300)]
    assert texts == ["12.3 s", "119 s", "41 min", "10 h 5 min"]


def test_a_snapshot_that_was_touched_is_still_replaced(tmp_path):
    path = tmp_path / "touched.json"
    target = RunOutput(str(path), SimpleNamespace(refuse_other_file=lambda path: None), rank=None)
    target.put_snapshot(io.BytesIO(b"snapshot"))
    os.utime(path, (1, 1))
    target.write(lambda name: Path(name).write_text("result"))
    assert path.read_text() == "result"
