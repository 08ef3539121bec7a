"""The plans of FFTW that MKL's log cannot be asked about: real-to-real ones, and those of FFTW-MPI."""

import json
import math
import shutil
import subprocess

from tests.support import mkltrace, need
from tests.tracer.support import PROGRAMS, Traced, build


def first_result(args):
    """For an input of ones, by the definitions in FFTW's manual."""
    return math.prod(2 * (n - 1) if kind == "REDFT00" else n for n, kind in zip(args["lengths"], args["kinds"]))


def test_each_dimension_has_the_kind_that_fftw_computed(tmp_path):
    traced = Traced(tmp_path, build(tmp_path, "real_to_real.c", "fftw"))
    expected = sorted(first_result(shape["args"]) for shape in traced.profile["shapes"])
    assert (len(expected), expected) == (10, sorted(map(int, traced.stdout.split())))


def test_every_kind_has_its_name_and_a_baseline_without_kinds_passes(tmp_path):
    kinds = ["R2HC", "HC2R", "DHT", "REDFT00", "REDFT01", "REDFT10", "REDFT11"]
    kinds += ["RODFT00", "RODFT01", "RODFT10", "RODFT11"]
    calls = [
        f"fftw_execute(fftw_plan_r2r_1d({n}, x, x, FFTW_{kind}, FFTW_ESTIMATE));" for n, kind in enumerate(kinds, 2)
    ]
    (tmp_path / "kinds.c").write_text(f"#include <fftw3.h>\ndouble x[20]; int main(void) {{ {''.join(calls)} }}")
    traced = Traced(tmp_path, build(tmp_path, "kinds.c", "fftw"))
    by_length = sorted((shape["args"]["lengths"], *shape["args"]["kinds"]) for shape in traced.profile["shapes"])
    assert [kind for _, kind in by_length] == kinds

    for shape in traced.profile["shapes"]:
        del shape["args"]["kinds"]
    (tmp_path / "earlier.json").write_text(json.dumps(traced.profile))
    assert mkltrace("diff", tmp_path / "earlier.json", traced.path).returncode == 0


def test_a_distributed_transform_has_a_shape_but_no_work_of_its_own(tmp_path, mpirun):
    compiler = need(shutil.which("mpicc"), "libfftw3-mpi-dev")
    command = [compiler, "-DMPI", PROGRAMS / "real_to_real.c", "-lfftw3_mpi", "-lfftw3", "-o", tmp_path / "app"]
    subprocess.run(command, check=True)
    profile = Traced(tmp_path, *mpirun, "./app").profile

    assert {" ".join(map(str, shape["args"].values())) for shape in profile["shapes"]} == {
        "double complex backward in-place [8, 12] 1 True",
        "double complex forward out-of-place [6, 10] 3 True",
        "double real backward out-of-place [4, 6, 8] 1 True",
        "double real forward out-of-place [14, 4] 1 True",
        "double real-to-real out-of-place [6, 10] ['REDFT00', 'R2HC'] 1 True",
        "double real-to-real out-of-place [4, 8] ['RODFT10', 'DHT'] 1 True",
        "double transpose out-of-place [17, 19] 2 True",
    }
    assert ({(shape["calls"], shape["flops"]) for shape in profile["shapes"]}, profile["complete"]) == (
        {(4, None)},
        True,
    )
