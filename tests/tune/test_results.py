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
        ("sum 7.5 residual 1.8419746576499676E-014", "sum 7.5 residual 2.9083292679963512E-014"),
        ("1.234567890123456e-05", "1.2345678901234567e-05"),
        ("sum 7.5 ||Ax-b|| = 1.2e-8", "sum 7.5 ||Ax-b|| = 3.4e-8"),
        ("sum 7.5\n||Ax-b||/(eps*N)= 0.0031 PASSED", "sum 7.5\n||Ax-b||/(eps*N)= 0.0045 PASSED"),
        ("sum 7.5 time 0.100000", "sum 7.5 time 0.200000"),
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
        ("1.012500000000000000e+02", "1.905000000000000000e+02"),
        ("0.1234567890123456D+01", "0.9234567890123456D+01"),
        ("T = 300.123456", "T = 912.512345"),
        ("lifetime 3.1234567", "lifetime 9.1234567"),
        ("n 5\n ok: T", "n 5\n ok: F"),
        ("n 5\nSCF converged", "n 5\nSCF did NOT converge"),
        ("/home/mklein/a.xyz -5.0705444", "/home/mklein/a.xyz 15.0705444"),
        ("step time energy\n1 0.5 -12.34", "step time energy\n1 0.5 55.35"),
        ("1.5\n2.5\n3.5\n4.5\n5.5\n6.5", "1.5\n99.5\n77.5\n6.5"),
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


def test_sizes_beside_a_result_that_always_differs_check_nothing():
    assert expected_of("n = 900\nsum 7.51234", "n = 900\nsum 3.14159").comparison.numbers == 0
    assert expected_of("n = 900\nsum 7.51234\nk = 3").comparison.example == '"sum 7.51234"'


DATES = "Tue May  6 10:11:12 UTC 2031", "Tue May  6 10:11:12 2031", "6 May 2031", "May 6, 2031", "05/06/2031"


@pytest.mark.parametrize("text", ["", "done\n", "took 0.3 s\n", "off by 1e-15\n", b"\0\1 123 456", *DATES])
def test_nothing_is_left_to_compare(text):
    assert expected_of(text).comparison.numbers == 0


@pytest.mark.parametrize("separator", ["\n", ", "])
def test_huge_output_is_compared_at_both_ends(separator):
    middle = separator.join(["0.123456789"] * 300_000)
    expected = expected_of(separator.join(["1.5", middle, "2.5"]))
    assert expected.comparison == (2 * END_LINES, DOUBLE, END_LINES, '"2.5"')
    assert expected.difference(printout(separator.join(["1.50000000001", middle, "2.5"]))) is None
    assert expected.difference(printout(separator.join(["1.5", middle, "3.5"])))
