"""Whatever a log or a library does costs one row."""

import json
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import mkltrace
from mkltrace.measure import schedule
from tests import support
from tests.support import gemm, line, primitive

CRASHES, HANGS, COMPLAINS, INTERRUPTS = 13, 17, 19, 23  # as in toy_blas.c
FINE = gemm(8, time="30ms")


@pytest.fixture
def replayed(write, toy_blas):
    return lambda log: mkltrace.replay(write("app.log", log), libraries=toy_blas, threads=1)


def reasons(result):
    return [row["reason"] for row in result["left_out"]]


def sizes(result):
    return [shape["args"]["n"] for shape in result["candidates"][0]["shapes"]]


def test_the_calls_after_a_crash_or_a_complaint_are_still_made(replayed):
    log = FINE + gemm(CRASHES, time="9us") + gemm(COMPLAINS, time="8us") + line(f"DPOTRF(U,{COMPLAINS},@,19,0)", "7us")
    result = replayed(log + line("DDOT(4,@,1,@,1)", "6us") + gemm(9))
    assert sizes(result) == [8, 9]
    assert reasons(result) == [
        "libtoy.so crashed (Segmentation fault)",
        "libtoy.so rejected its arguments",
        "libtoy.so gave info=1 from DPOTRF",
        "libtoy.so has no DDOT",
    ]


def test_a_call_that_hangs_is_given_up(replayed, monkeypatch):
    monkeypatch.setattr(schedule, "_LEAST_TIMEOUT_S", 1)
    result = replayed(FINE + gemm(HANGS))
    assert (sizes(result), reasons(result)) == ([8], ["libtoy.so did not finish in 1 s"])


def test_a_call_that_waited_in_the_log_is_not_taken_for_a_long_one(replayed):
    assert sizes(replayed(gemm(10, time="100s"))) == [10]


def test_a_hanging_worker_dies_with_its_parent(write, toy_blas):
    log = write("app.log", gemm(HANGS))
    command = [sys.executable, "-m", "mkltrace", "replay", "--library", toy_blas, "--threads", "1", log]
    with psutil.Popen(command) as parent:
        while not any(Path(f"/proc/{each.pid}/maps").read_text().count("libtoy") for each in parent.children()):
            assert parent.poll() is None
            time.sleep(0.02)
        time.sleep(0.2)  # for the call to begin
        (worker,) = parent.children()
        parent.kill()
    with suppress(psutil.NoSuchProcess):
        deadline = time.monotonic() + 10
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)


def test_operands_are_valid_and_restored_and_the_workspace_is_as_asked_for(replayed):
    result = replayed(line("DPOTRF(L,30,@,33,0)", "9us") + line("DGEQRF(7,5,@,7,@,@,5,0)"))
    assert (sizes(result), reasons(result)) == ([30, 5], [])


def test_a_shape_that_cannot_be_made_is_left_out_with_its_reason(replayed):
    unfit = {
        gemm(2_000_000): "too much for this machine's memory",
        gemm(2000, time="100s"): "it needs about --budget",
        gemm(2**32): "its m is not valid",
        gemm(-4): "its m is not valid",
        line("DGEMM(N,N,50,50,50,@,@,49,@,50,@,@,50)"): "its lda is less than the rows",
        line("SYSTEM(1,2)"): "it is not in the routine table",
        line("DPOTRF(U,5,@,5,3)"): "it failed",
        line("FFT(dcfi64,tLim:1,desc:@)"): "it ran on MKL, which is not among the libraries",
        primitive("matmul", "2x2:2x2"): "only BLAS, LAPACK and FFTs",
    }
    result = replayed(FINE + "".join(unfit))
    assert sizes(result) == [8]
    found = [next(part for part in unfit.values() if part in reason) for reason in reasons(result)]
    assert sorted(found) == sorted(unfit.values())


def test_ctrl_c_prints_what_was_measured(toy_blas):
    log = gemm(200, time="30ms") + gemm(INTERRUPTS, time="10ms")  # long enough for a turn of its own
    done = support.mkltrace("replay", "--library", toy_blas, "--threads", "1", "--format", "json", stdin=log)
    result = json.loads(done.stdout)
    assert (done.returncode, result["complete"], result["covered_percent"]) == (130, False, 75)
    assert reasons(result) == ["the replay was interrupted"]
