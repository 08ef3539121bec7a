"""An FFT is replayed on the library that ran it, and on no other."""

import json
import math
from ctypes import c_double

import pytest

import mkltrace
from mkltrace.api.rows import ReplayResult
from mkltrace.measure.fftw import ready_fftw
from mkltrace.measure.loaded import LoadedLibrary
from mkltrace.routines.fft import FftRoutine
from tests import support
from tests.api.typed import conforms
from tests.support import gemm, line
from tests.tracer.support import Traced, build_text, files_of

TRANSFORMS = """
#include <fftw3.h>
static _Alignas(64) double x[4][2000];
void dfftw_plan_dft_1d_(fftw_plan *, int *, void *, void *, int *, int *), dfftw_execute_(fftw_plan *);
int main(void)
{
    void *a = x[0], *b = x[1], *c = x[2], *d = x[3];
    int n = 12, sign = FFTW_BACKWARD, flags = FFTW_PATIENT;
    fftw_iodim dimension = {14, 1, 1};
    fftw_plan from_fortran;
    fftw_execute(fftw_plan_dft_2d(4, 6, a, a, FFTW_FORWARD, FFTW_ESTIMATE));
    fftw_execute(fftw_plan_dft_2d(4, 6, a, a, FFTW_FORWARD, FFTW_MEASURE | FFTW_UNALIGNED));
    fftw_execute(fftw_plan_dft_r2c_3d(2, 3, 5, a, a, FFTW_ESTIMATE));
    fftw_execute(fftw_plan_many_dft_c2r(1, &n, 3, a, 0, 1, 7, b, 0, 1, n, FFTW_ESTIMATE | FFTW_PRESERVE_INPUT));
    fftw_execute(fftw_plan_r2r_2d(8, 9, a, b, FFTW_REDFT10, FFTW_HC2R, FFTW_ESTIMATE));
    fftw_execute(fftw_plan_guru_split_dft(1, &dimension, 0, 0, a, b, c, d, FFTW_EXHAUSTIVE));
    dfftw_plan_dft_1d_(&from_fortran, &n, a, b, &sign, &flags);
    dfftw_execute_(&from_fortran);
    fftwf_execute(fftwf_plan_dft_1d(16, a, b, FFTW_FORWARD, FFTW_ESTIMATE));
    fftwl_execute(fftwl_plan_dft_r2c_1d(18, a, b, FFTW_ESTIMATE));
}
"""
PLANNERS = {
    ("double", 4, "ESTIMATE"),
    ("double", 4, "MEASURE|UNALIGNED"),
    ("double", 2, "ESTIMATE"),
    ("double", 12, "ESTIMATE|PRESERVE_INPUT"),
    ("double", 8, "ESTIMATE"),
    ("double", 14, "EXHAUSTIVE"),
    ("double", 12, "PATIENT"),
    ("single", 16, "ESTIMATE"),
    ("long double", 18, "ESTIMATE"),
}


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fftw")
    return Traced(folder, build_text(folder, TRANSFORMS, "fftw", "-Wl,--no-as-needed", "-lfftw3l"))


def test_each_precision_is_replayed_on_its_own_file_with_the_program_s_flags(traced, tmp_path):
    result = mkltrace.replay(traced.path)
    assert (result["covered_percent"], conforms(result, ReplayResult)) == (100, True)
    rows = [(candidate, shape) for candidate in result["candidates"] for shape in candidate["shapes"]]
    assert {(row["args"]["precision"], row["args"]["lengths"][0], row["planner"]) for _, row in rows} == PLANNERS
    assert {(row["args"]["precision"], each["path"].split("/")[-1].split(".")[0]) for each, row in rows} == {
        ("double", "libfftw3"),
        ("single", "libfftw3f"),
        ("long double", "libfftw3l"),
    }
    assert all(row["args"] in [shape["args"] for shape in traced.profile["shapes"]] for _, row in rows)

    (tmp_path / "replay.json").write_text(json.dumps(result))
    again = json.loads(support.mkltrace("replay", tmp_path / "replay.json", "--format", "json").stdout)
    assert again["candidates"] == result["candidates"]


def test_an_older_profile_gets_the_installed_fftw_and_is_told_of_the_flags(traced, tmp_path):
    profile = json.loads(traced.path.read_text()) | {"banners": [{"version": "FFTW", "count": 1}]}
    for part in (part for shape in profile["shapes"] for part in shape["parts"]):
        del part["planner"]
    (tmp_path / "old.json").write_text(json.dumps(profile))
    text = " ".join(support.mkltrace("replay", tmp_path / "old.json").stdout.split())
    assert "with 100.0% of the logged time" in text
    assert "the program's own FFTW was not found" in text
    assert "the plans are those of FFTW_ESTIMATE" in text


@pytest.mark.parametrize("placement", ["in-place", "out-of-place"])
def test_a_batch_of_real_transforms_is_laid_out_so_that_each_has_its_own_rows(placement):
    """The first result of a forward transform is the sum of its input."""
    args = {"precision": "double", "domain": "real", "direction": "forward", "placement": placement}
    shape = FftRoutine.shape_of("FFT", args | {"lengths": (3, 4), "batch": 2, "planner": "ESTIMATE"})
    call = ready_fftw(shape, LoadedLibrary([str(files_of("fftw")[0])]), planning_s=1)
    source, target = ((c_double * 36).from_address(buffer.address) for buffer in call._kept_alive[0])
    row = 6 if placement == "in-place" else 4
    second_sum = math.fsum(source[(3 + i) * row + j] for i in range(3) for j in range(4))
    call.time_ns(repeats=2)
    assert target[2 * 3 * 3] == pytest.approx(second_sum)


def test_no_library_is_given_the_time_of_another_s_ffts(write, toy_blas):
    (mkl,) = files_of("mkl")
    log = write("app.log", gemm(8) + line("FFT(dcfi64,tLim:1,desc:@)"))

    def contents(*libraries):
        rows = mkltrace.replay(log, libraries=libraries, threads=1)["candidates"]
        return sorted(
            (row["comparison"], row["library"], sorted(each["name"] for each in row["shapes"])) for row in rows
        )

    assert contents(mkl, toy_blas) == [(0, "libtoy.so", ["DGEMM"]), (0, "oneMKL", ["DGEMM"]), (1, "oneMKL", ["FFT"])]
    assert contents(mkl) == [(0, "oneMKL", ["DGEMM", "FFT"])]


def test_the_padding_of_an_awkward_length_is_measured_on_fftw(tmp_path):
    plan = "fftw_plan plan = fftw_plan_dft_1d(4093, x, y, FFTW_FORWARD, FFTW_ESTIMATE);"
    main = f"int main(void) {{ {plan} for (int i = 0; i < 200; i++) fftw_execute(plan); }}"
    app = build_text(tmp_path, f"#include <fftw3.h>\nfftw_complex x[4093], y[4093]; {main}", "fftw")
    advice = support.mkltrace("advise", Traced(tmp_path, app).path, "--replay", "--budget", "1s").stdout
    assert "Measured on this machine with FFTW 3." in " ".join(advice.split())
