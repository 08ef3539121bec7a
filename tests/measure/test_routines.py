"""Real libraries judge the operands: they check each argument, and `info` tells of a matrix that is unfit."""

import sys
from contextlib import closing
from pathlib import Path
from threading import Event

import pytest

from mkltrace.measure import candidate
from mkltrace.measure.candidate import Candidate, NoSample, Request
from mkltrace.measure.installed import InstalledLibrary
from tests.measure.every_shape import every_shape, shape_of
from tests.support import LOGS, ingest, need
from tests.tracer.support import files_of

OTHER_OPTIONS = {"uplo": "L", "side": "R", "transa": "T", "range": "I", "jobz": "N", "incx": -2, "incy": 3, "m": 12}


def wheel_of(package):
    folders = [Path(folder, f"{package}.libs") for folder in sys.path]
    found = [path for folder in folders for path in folder.glob("libscipy_openblas*")]
    return need(found, package)[:1]


def failures_on(files, shapes):
    with closing(Candidate(InstalledLibrary(tuple(map(str, files))), 1, Event())) as worker:
        worker.wait_until_loaded()
        answers = list(worker.take_turn([Request(shape, sample_ns=1, timeout_s=60) for shape in shapes]))
    return {shape.name: answer.reason for shape, answer in answers if isinstance(answer, NoSample)}


def test_the_common_operations_are_taken_in_all_precisions():
    either = (
        "AXPY COPY SCAL GEMV TRSV GEMM SYRK TRSM GETRF GETRI GESV POTRF POTRS GEQRF GELS GELSD GESVD GESDD GEEV GGEV"
    )
    expected = {precision + name for precision in "SDCZ" for name in either.split()}
    expected |= {prefix + name for prefix in ("SSY", "DSY", "CHE", "ZHE") for name in ("EV", "EVD", "EVR", "GV", "GVD")}
    assert expected <= {shape.name for shape in every_shape(8)}


def test_mkl_makes_a_call_of_every_routine():
    only_in_openblas = [prefix + name for prefix in ("S", "D", "SC", "DZ") for name in ("AMAX", "AMIN")]
    assert failures_on(files_of("mkl"), every_shape(12)) == {name: f"has no {name}" for name in only_in_openblas}


def test_openblas_with_wide_integers_makes_each_that_it_has_with_other_options():
    failures = failures_on(wheel_of("numpy"), every_shape(12, **OTHER_OPTIONS))
    assert {name: reason for name, reason in failures.items() if reason != f"has no {name}"} == {}
    assert all("BATCH" in name or name.startswith(("DZGE", "SCGE")) for name in failures)


@pytest.mark.parametrize("files", [lambda: wheel_of("scipy"), lambda: files_of("openblas")], ids=["wheel", "Debian"])
def test_openblas_with_narrow_integers_makes_the_calls(files):
    names = ["SGEMM", "ZDOTC", "CHEEVD", "DGETRS", "ZGESDD"]
    assert failures_on(files(), [shape_of(name, 12) for name in names]) == {}


def test_mkl_logs_the_very_shapes_that_were_replayed(tmp_path, monkeypatch):
    shapes = {tally.shape for tally in ingest((LOGS / "mkl2026-fft.log").read_bytes()).tallies}
    shapes |= {shape_of(name, 12) for name in ("ZGEMM", "DTRSM_BATCH_STRIDED", "SGETRS", "ZHEGVD", "DGESDD")}
    log = tmp_path / "replayed.log"
    log.touch()
    monkeypatch.setattr(candidate, "_UNWANTED_VARIABLES", ())
    monkeypatch.setenv("MKL_VERBOSE", "1")
    monkeypatch.setenv("MKL_VERBOSE_OUTPUT_FILE", str(log))

    assert failures_on(files_of("mkl"), shapes) == {}
    assert shapes - {tally.shape for tally in ingest(log.read_bytes()).tallies} == set()


def test_each_complaint_of_the_blas_is_heard():
    shapes = [shape_of(f"{precision}GEMM", 4, transa=letter) for precision, letter in zip("SDCZ", "NXNX")]
    assert failures_on(files_of("mkl"), shapes) == dict.fromkeys(["DGEMM", "ZGEMM"], "rejected its arguments")
