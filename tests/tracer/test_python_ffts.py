"""The FFTs that are compiled into NumPy and SciPy."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from textwrap import dedent

import pytest

from tests.support import as_json, mkltrace
from tests.tracer.support import PROGRAMS, Traced, build_library, counts, site

# Each needs NumPy and SciPy.
PYTHONS = os.environ.get("MKLTRACE_TEST_FFT_PYTHONS", sys.executable).split()

# By the manuals of the two, for an input of 6x10x14: precision, domain, direction or kinds, lengths and batch.
SHAPES = {
    "numpy-fft": [("double", "complex", "forward", [14], 1)],
    "numpy-padded": [("double", "complex", "backward", [16], 84)],
    "numpy-odd": [("double", "real", "forward", [9], 60)],
    "numpy-even": [("double", "real", "forward", [6], 140)],
    "numpy-irfft": [("double", "real", "backward", [26], 10)],
    "numpy-axes": [("double", "complex", "forward", [10], 84), ("double", "complex", "forward", [14], 60)],
    "scipy-single": [("single", "complex", "forward", [14], 60)],
    "scipy-in-place": [("double", "complex", "backward", [6, 10, 14], 1)],
    "scipy-mirrored": [("double", "real", "forward", [14], 1)],
    "scipy-long": [("long double", "real", "forward", [6, 14], 10)],
    "scipy-irfft": [("double", "real", "backward", [10, 27], 6)],
    "scipy-dct": [("double", "real-to-real", ["REDFT10", "REDFT10"], [10, 14], 6)],
    "scipy-idct": [("double", "real-to-real", ["REDFT01"], [14], 1)],
    "scipy-dst": [("double", "real-to-real", ["RODFT00"], [14], 10)],
    "scipy-halfcomplex": [("double", "real-to-real", ["R2HC"], [14], 1)],
    "scipy-signal": [("double", "real", way, [27], 1) for way in ("backward", "forward", "forward")],
    "too-short": [("double", "real-to-real", ["REDFT00"], [1], 1)],
    "warns": [("double", "complex", "forward", [4], 1)],
    "profiled": [("double", "complex", "forward", [14], 1)] * 2,
}


def at(mark):
    return site("python_ffts.py", mark)


def transforms_by_site(profile):
    found = {}
    for shape in (each for each in profile["shapes"] if each["name"] == "FFT"):
        args = shape["args"]
        way = args.get("direction", args.get("kinds"))
        for part in shape["parts"]:
            transform = args["precision"], args["domain"], way, args["lengths"], args["batch"]
            found.setdefault(part["site"], []).extend([transform] * part["calls"])
    return {place: sorted(transforms) for place, transforms in found.items()}


def calls_by_length(profile):
    only_ffts = {"shapes": [each for each in profile["shapes"] if each["name"] == "FFT"]}
    return {int(shape.split("[")[1].split("]")[0]): calls for shape, calls in counts(only_ffts, "shape").items()}


def write(folder, text):
    (folder / "app.py").write_text(dedent(text))
    return sys.executable, "app.py"


@pytest.fixture(scope="module", params=PYTHONS)
def python(request):
    return request.param


@pytest.fixture(scope="module")
def traced(python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ffts")
    shutil.copy(PROGRAMS / "python_ffts.py", folder)
    return Traced(folder, python, "python_ffts.py")


def test_each_transform_has_its_shape_and_its_line(traced):
    assert transforms_by_site(traced.profile) == {at(mark): shapes for mark, shapes in SHAPES.items()}
    assert traced.profile["diagnostics"] == []
    assert (at("scipy-in-place"), "in-place") in traced.counts("site", "placement")
    assert (at("numpy-fft"), "out-of-place", "pocketfft") in traced.counts("site", "placement", "library")
    assert {place for place, threads in traced.counts("site", "threads") if threads == 2} >= {at("scipy-single")}


def test_the_program_notices_nothing(traced, python):
    untraced = subprocess.run([python, "python_ffts.py"], cwd=traced.path.parent, capture_output=True, text=True)
    assert traced.stdout == untraced.stdout != ""


def test_a_call_that_raises_is_a_failure_and_no_finding(traced):
    assert [place for place, info in traced.counts("site", "info") if info] == [at("too-short")]
    report = mkltrace(traced.path).stdout
    assert "raised an exception" in report
    assert "failed-call" not in report


def test_replay_leaves_them_out_and_says_why(traced):
    done = mkltrace("replay", traced.path, "--only", "fft")
    assert "it ran inside NumPy or SciPy" in " ".join((done.stdout + done.stderr).split())


def test_a_file_of_the_first_release_passes_with_a_note_and_a_new_one_gates(traced, tmp_path):
    baseline = json.loads(mkltrace("baseline", traced.path).stdout)
    baseline["shapes"] = [row for row in baseline["shapes"] if row["name"] != "FFT"]
    (tmp_path / "new.json").write_text(json.dumps(baseline))
    (tmp_path / "old.json").write_text(json.dumps(baseline | {"schema": 1}))
    (tmp_path / "saved-again.json").write_text(mkltrace("baseline", tmp_path / "old.json").stdout)

    assert mkltrace("diff", tmp_path / "new.json", traced.path).returncode == 1
    for name in "old.json", "saved-again.json":
        result = as_json("diff", tmp_path / name, traced.path)
        assert result["passed"]
        assert "predates-python-ffts" in [each["code"] for each in result["diagnostics"]]


def test_workers_count_and_the_wait_for_the_gil_does_not(tmp_path):
    command = write(
        tmp_path,
        """
        import ctypes, multiprocessing, sys, threading
        import numpy as np

        def work(length):
            np.fft.fft(np.ones((600, length), complex))  # enough for NumPy to release the GIL

        def keep_the_gil():
            may_begin.wait()
            ctypes.PyDLL(None).usleep(1_000_000)

        if __name__ == "__main__":
            for length, method in (3, "fork"), (5, "spawn"):
                worker = multiprocessing.get_context(method).Process(target=work, args=[length])
                worker.start(), worker.join()
            data, may_begin = np.ones((600, 64), complex), threading.Event()
            transform = np.fft.fft
            sys.setswitchinterval(10)
            threading.Thread(target=keep_the_gil).start()
            may_begin.set()
            transform(data)
        """,
    )
    profile = Traced(tmp_path, *command).profile
    assert calls_by_length(profile) == {3: 1, 5: 1, 64: 1}
    assert profile["time_ns"] < 0.8e9


def test_a_capture_sees_modules_from_before_it_and_from_inside_it(tmp_path):
    command = write(
        tmp_path,
        """
        import json, mkltrace
        from numpy.fft import fft

        fft([1] * 2)
        with mkltrace.capture() as first:
            fft([1] * 3)
        import scipy.fft
        scipy.fft.fft([1] * 4)
        with mkltrace.capture() as second:
            scipy.fft.fft([1] * 5), fft([1] * 6)
        first.save("first.json"), second.save("second.json")
        """,
    )
    subprocess.run(command, cwd=tmp_path, check=True)
    first, second = (json.loads((tmp_path / f"{name}.json").read_text()) for name in ("first", "second"))
    assert (calls_by_length(first), calls_by_length(second)) == ({3: 1}, {5: 1, 6: 1})
    assert first["diagnostics"] == second["diagnostics"] == []


def test_an_unknown_version_is_a_blind_spot_once_it_computes(tmp_path):
    source = """
        #include <Python.h>
        static PyObject *c2c(PyObject *module, PyObject *arguments) { return PyLong_FromLong(42); }
        static PyMethodDef methods[] = {{"c2c", c2c, METH_VARARGS, "c2c(plan: Plan, a: Array)"}, {0}};
        static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_next", NULL, -1, methods};
        PyObject *PyInit__next(void) { return PyModule_Create(&definition); }
        """
    (tmp_path / "scipy/fft").mkdir(parents=True)
    (tmp_path / "scipy/__init__.py").write_text("from . import version")
    (tmp_path / "scipy/version.py").write_text("version = '9.1'")
    build_library(tmp_path, "scipy/fft/_next.so", source, f"-I{sysconfig.get_path('include')}")

    assert Traced(tmp_path, *write(tmp_path, "from scipy.fft import _next")).profile["diagnostics"] == []
    traced = Traced(tmp_path, *write(tmp_path, "from scipy.fft import _next; print(_next.c2c(1, 2))"))
    assert traced.stdout == "42\n"
    message = "the tracer does not know how SciPy 9.1 computes FFTs in c2c, so those are unseen"
    [found] = traced.profile["diagnostics"]
    assert (found["code"], found["severity"]) == ("unknown-fft", "blind-spot")
    assert found["message"].endswith(message)
