"""`awkward-fft-size` on the FFTs of NumPy and SciPy."""

import pytest
from scipy.fft import next_fast_len

from mkltrace.analysis.advice.python_ffts import python_paddings
from mkltrace.analysis.stats import Stats
from mkltrace.reports.advice import advise
from mkltrace.routines.fft import FftRoutine
from tests.support import line
from tests.traced import call, traced


def transform(domain, *lengths, batch=64, **more):
    return FftRoutine.shape_of(
        "FFT", {"precision": "double", "domain": domain, "lengths": lengths, "batch": batch} | more
    )


@pytest.mark.parametrize("library", ["pocketfft", "ducc"])
@pytest.mark.parametrize("domain", ["complex", "real"])
def test_the_cure_is_scipy_s_next_fast_length_which_needs_no_cure(library, domain):
    paddings = {n: python_paddings(transform(domain, n), library) for n in range(1, 1500)}
    cures = {n: found[0].new for n, found in paddings.items() if found}
    assert cures == {n: next_fast_len(n, real=domain == "real") for n in cures}
    assert {59, 61 * 16, 1021, 1499} <= cures.keys()
    assert not cures.keys() & {*cures.values(), 7 * 128, 13 * 64, 17 * 64}  # measured: at most 1.7 times slower


def test_only_the_last_axis_of_a_real_transform_is_real():
    paddings = python_paddings(transform("real", 1307, 1307), "pocketfft")
    assert [each.new for each in paddings] == [next_fast_len(1307), next_fast_len(1307, real=True)] == [1320, 1350]


def test_a_tiny_call_has_no_finding():
    assert not python_paddings(transform("complex", 61, batch=1), "pocketfft")


@pytest.mark.parametrize(
    ("shape", "cure"),
    [
        (transform("complex", 1307), "Pass n=scipy.fft.next_fast_len(1307),"),
        (transform("real", 1307), "Pass n=scipy.fft.next_fast_len(1307, real=True),"),
        (transform("real-to-real", 1308, kinds=("REDFT00",)), "Pass n=scipy.fft.next_fast_len(1307, real=True) + 1,"),
    ],
)
def test_the_cure_is_in_python_s_words(shape, cure):
    slow = call(line("FFT(dcfo8,desc:@)", "1.00ms"), implementation="pocketfft of SciPy 1.17.1")._replace(shape=shape)
    [finding] = advise(Stats(traced(*[slow] * 20)))
    assert cure in finding.remedy
