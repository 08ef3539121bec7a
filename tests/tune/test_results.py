"""Which printouts count as the same result. All are typed, after the forms of real programs."""

import io

import pytest

from mkltrace.measure.tune.results import DOUBLE, END_LINES, SINGLE, Expected, Printout


def printout(text):
    return Printout.read(io.BytesIO(text.encode() if isinstance(text, str) else text))


def expected_of(first, *more, tolerance=DOUBLE):
    expected = Expected(printout(first), tolerance)
    for each in more:
        expected.learn(printout(each))
    return expected


def iteration(steps, energy=-5.25, noise=0):
    rows = [f"{step} {energy + 0.05**step:.9f} {0.1**step * (1 + noise * step):.3e}\n" for step in range(1, steps + 1)]
    return "".join(rows) + f"converged in {steps} iterations\n"


TIMES = "Running times   cpu [s]\n-------\nsetup {}\nSCC {}\n\nenergy -3.25"


@pytest.mark.parametrize(
    ("unchanged", "candidate"),
    [
        ("energy -76.02676567312", "energy -76.02676567519"),
        ("  0.12345678901D+03", "  0.12345678907D+03"),
        ("1.5E+02 0.1234-100", "150.0 0.1234-100"),
        ("trace 0.062", "trace 0.063"),
        ("[ 1.25 -0.000]", "[1.25 0.000]"),
        ("sum 7.5 off by 2.2e-16", "sum 7.5 off by 8.9e-13"),
        ("sum 7.5 residual 3e-7", "sum 7.5 residual 8e-7"),
        ("sum 7.5 nan", "sum 7.5 NaN"),
        ("sum 7.5 elapsed_ms=300 t_solve 0.2 done in 0.4", "sum 7.5 elapsed_ms=100 t_solve 0.1 done in 0.2"),
        ("sum 7.5 time 0.3", "sum 7.5 time 0.1"),
        ("sum 7.5 (1.1 s, 12 GFLOP/s)", "sum 7.5 (900 ms, 15 GFLOP/s)"),
        ("sum 7.5\nTime for the solver: 2", "sum 7.5\nTime for the solver: 1"),
        ("sum 7.5\nsetup ... 1 min, 0.2 sec ( 3.5%)", "sum 7.5\nsetup ... 0 min, 0.4 sec ( 9.1%)"),
        ("sum 7.5\nPWSCF : 1m 2.50s CPU", "sum 7.5\nPWSCF : 58.50s CPU"),
        (TIMES.format(0.01, 2.5), TIMES.format(0.04, 1.5)),
        ("2031-05-06 10:11:12,131 sum 7.5", "2031-05-07 10:12:01,007 sum 7.5"),
        ("sum 75 threads 2", "sum 75 threads 1"),
        ("sum 7.5 on 2 threads", "sum 7.5 on 1 thread"),
        ("sum 7.5\nOpenBLAS 0.3.21 Nehalem", "sum 7.5\nserved by oneMKL 2026.2"),
        ("sum 7.5 at 0x7ffd12 md5 9e107d9d372bb6826bd81d35", "sum 7.5 at 0x55aa01 md5 e4d909c290d0fb1ca068ffad"),
        ("0 1.25\n1 2.5\nsum 3.75", "sum 3.75\n1 2.5\n0 1.25"),
        (iteration(8), iteration(9, noise=1e-5)),
        (iteration(9), iteration(8)),
    ],
)
def test_the_same_result(unchanged, candidate):
    expected = expected_of(unchanged, unchanged)
    assert expected.comparison.numbers
    assert expected.difference(printout(candidate)) is None


@pytest.mark.parametrize(
    ("unchanged", "candidate"),
    [
        ("energy -76.02676567", "energy -76.02696567"),
        ("0.1234567D+03", "0.1234567D+02"),
        ("sum 0.5", "sum 0.6"),
        ("sum 20", "sum 21"),
        ("s = 7.5", "s = -7.5"),
        ("sum 7.5", "sum nan"),
        ("sum 7.5", "sum *****"),
        ("sum nan", "sum 7.5"),
        ("sum 7.5", ""),
        ("residual 2e-15", "residual 0.003"),
        ("converged: True", "converged: False"),
        ("time 0.3 sum 7.5", "time 0.3 sum 8.5"),
        ("threads=2 sum=75", "threads=1 sum=76"),
        ("sum 75 threads 2", "sum 76 threads 2"),
        ("energy after 100 steps: -1.25", "energy after 100 steps: -1.75"),
        ("Total Energy: -369.54 H", "Total Energy: -368.54 H"),
        ("sum 7.5\nPASSED", "sum 7.5\nFAILED"),
        ("sum 7.5", "Intel oneMKL ERROR: Parameter 3 was incorrect on entry to DGEMM.\nsum 7.5"),
        (TIMES.format(0.01, 2.5), TIMES.format(0.01, 2.5).replace("3.25", "3.75")),
        (iteration(8), iteration(9, energy=-5.26)),
        (iteration(20), iteration(8)),
    ],
)
def test_another_result(unchanged, candidate):
    assert expected_of(unchanged, unchanged).difference(printout(candidate))


def test_a_difference_shows_both_lines():
    difference = expected_of("n 5\n  sum   7.5\n").difference(printout("n 5\nsum 8.5\n"))
    assert difference == 'it printed "sum 8.5", not "sum 7.5"'


def test_what_differs_between_unchanged_runs_is_left_out_and_its_neighbour_is_not():
    expected = expected_of("1798749084 7.512345 0.31\n/tmp/abc 1", "1798749085 7.512345 0.32\n/tmp/xyz 1")
    assert expected.comparison.numbers == 1
    assert expected.difference(printout("5 7.512345 9.0")) is None
    assert expected.difference(printout("5 7.612345 9.0"))


def test_a_coarse_number_is_left_out_with_the_others_of_its_column():
    expected = expected_of("a 1.23456 0.1\na 2.34567 0.2", "a 1.23456 0.1\na 2.34567 0.3")
    assert expected.difference(printout("a 1.23456 0.5\na 2.34567 0.5")) is None


def test_single_precision_has_a_wider_tolerance():
    assert expected_of("sum 1234.567", tolerance=SINGLE).difference(printout("sum 1234.601")) is None
    assert expected_of("sum 1234.567", tolerance=DOUBLE).difference(printout("sum 1234.601"))


@pytest.mark.parametrize("text", ["", "done\n", "took 0.3 s\n", "off by 1e-15\n", b"\0\1 123 456"])
def test_nothing_is_left_to_compare(text):
    assert expected_of(text).comparison.numbers == 0


@pytest.mark.parametrize("separator", ["\n", ", "])
def test_huge_output_is_compared_at_both_ends(separator):
    middle = separator.join(["0.123456789"] * 300_000)
    expected = expected_of(separator.join(["1.5", middle, "2.5"]))
    assert expected.comparison == (2 * END_LINES, DOUBLE, END_LINES)
    assert expected.difference(printout(separator.join(["1.50000000001", middle, "2.5"]))) is None
    assert expected.difference(printout(separator.join(["1.5", middle, "3.5"])))
