"""The rules that rest on operands, with sights that the tests choose."""

import pytest

from mkltrace.analysis.advice.gains import trials_for
from mkltrace.analysis.stats import Stats
from mkltrace.model.profile import Run
from mkltrace.model.sight import NonFinite, Sight, Structure
from mkltrace.reports.advice import advise, caveat
from tests.support import dot, gemm, ingest, line
from tests.traced import call, traced

MS = 1_000_000
GESV = line("DGESV(600,1,@,600,@,@,600,0)", "10.00ms")
POSV = line("DPOSV(L,600,1,@,600,@,600,0)", "10.00ms")
POTRF = line("DPOTRF(L,600,@,600,0)", "10.00ms")
INVERSE = line("DGESV(600,600,@,600,@,@,600,0)", "10.00ms")
GEMM = gemm(600, time="10.00ms")
ZGEMM = GEMM.replace("DGEMM", "ZGEMM")
GEMV = line("DGEMV(N,600,600,@,@,600,@,1,@,@,1)", "100.00us")
SVD = line("DGESDD(A,600,600,@,600,@,@,600,@,600,@,9000,@,0)", "90.00ms")
CLEAN = Sight(is_whole=True)


def syevd(job):
    return line(f"DSYEVD({job},L,600,@,600,@,@,9000,@,900,0)", "50.00ms")


def proven(*traits):
    return Sight(is_whole=True, proven=traits)


def refuted(trait):
    return Sight(is_whole=True, refuted=(trait,))


def suspected(trait):
    return Sight(suspected=(trait,))


def structured(form, nonzero_percent, width=0):
    structure = Structure("a", form, width, width)
    return Sight(True, ("structured",), structure=structure, nonzero_ppm=round(10_000 * nonzero_percent))


def calls(count, log_line, sight, site="solve.py:12", through=(), **context):
    return [call(log_line, site, sight=sight, stack=(f"fit ({site})", *through), **context)] * count


def findings(*all_calls, wall_ms=None, cpu_ms=0):
    profile = traced(*all_calls, source_lines={})
    if wall_ms:
        profile.runs = [Run("app", None, 0, wall_ms * MS, 0, (), cpu_ns=cpu_ms * MS)]
    return advise(Stats(profile))


def rules(*all_calls, **about):
    return [found.rule for found in findings(*all_calls, **about)]


def test_repeats_are_counted_exactly_where_every_call_was_looked_at():
    (found,) = findings(*calls(3, GEMM, CLEAN), *calls(7, GEMM, proven("repeated")))
    assert (found.rule, found.time_ns, found.share_percent) == ("repeated-product", 70 * MS, 70)
    assert found.evidence.startswith("7 of 10 calls had exactly the inputs of an earlier call. That took 70.0 ms")


def test_suspicions_count_as_often_as_settled_ones_held():
    settled = *calls(2, GEMM, CLEAN), *calls(1, GEMM, refuted("repeated")), *calls(3, GEMM, proven("repeated"))
    (found,) = findings(*settled, *calls(20, GEMM, suspected("repeated")))
    assert found.time_ns == (3 + 15) * 10 * MS
    assert found.evidence.startswith("At least 3 of 26 calls")
    assert "1 proved innocent, and `--operands all` would check 20" in found.evidence


def test_a_trait_of_the_first_steps_alone_is_not_carried_over_to_the_suspects():
    settled = *calls(2, GEMM, proven("repeated")), *calls(10, GEMM, refuted("repeated"))
    (found,) = findings(*settled, *calls(48, GEMM, suspected("repeated")))
    assert found.time_ns == 2 * 10 * MS


def test_a_line_that_only_repeats_is_pointed_to_the_first_call():
    (found,) = findings(*calls(1, SVD, CLEAN, "a.py:4"), *calls(1, SVD, proven("repeated"), "a.py:6"))
    assert found.remedy == "Keep the result of the earlier call. That shape was also computed at a.py:4."


def test_a_tiny_solve_would_lose_its_gain_in_scipy_s_wrapper():
    tiny = line("DGESV(20,1,@,20,@,@,20,0)", "3.00us")
    assert rules(*calls(900, tiny, proven("repeated"), "a.f90:3")) == ["repeated-factorization"]
    assert rules(*calls(900, tiny, proven("repeated"), through=("solve (numpy/linalg/_linalg.py:9)",))) == []


def test_an_inverse_that_is_applied_very_often_pays_for_itself():
    inverse = calls(1, INVERSE, proven("identity"))
    assert rules(*inverse, *calls(5, GEMV, CLEAN)) == ["explicit-inverse"]
    assert rules(*inverse, *calls(500, GEMV, CLEAN)) == []


def test_calls_that_were_not_looked_at_make_it_at_least():
    (found,) = findings(*calls(3, GEMM, proven("repeated")), *calls(5, GEMM, None))
    assert (found.time_ns, found.evidence[:21]) == (30 * MS, "At least 3 of 8 calls")


@pytest.mark.parametrize("trait", ["repeated", "identity", "structured", "real", "subnormal", "stackable"])
def test_a_suspicion_alone_is_no_finding(trait):
    assert rules(*(each for text in (INVERSE, ZGEMM, GEMV) for each in calls(99, text, suspected(trait)))) == []


def test_a_driver_keeps_the_time_of_its_solve():
    """LU takes 2/3 n^3 operations, and n right-hand sides 2 n^3."""
    (one,) = findings(*calls(10, GESV, proven("repeated")))
    (many,) = findings(*calls(10, INVERSE, proven("repeated")))
    assert (one.rule, 90 < one.share_percent < 99) == ("repeated-factorization", True)
    assert many.share_percent == pytest.approx(25, abs=1)
    assert findings(*calls(10, INVERSE, proven("identity")))[0].share_percent == pytest.approx(75, abs=2)


def test_the_routines_of_one_line_are_one_finding():
    factor, form = (
        line("DGEQRF(600,600,@,600,@,@,900,0)", "9.00ms"),
        line("DORGQR(600,600,600,@,600,@,@,900,0)", "8.00ms"),
    )
    norm = line("DLANGE(1,600,600,@,600,@)", "1.00ms")
    (found,) = findings(*(each for text in (form, factor, norm) for each in calls(5, text, proven("repeated"))))
    assert (found.rule, found.name, found.time_ns) == ("repeated-factorization", "DGEQRF", 90 * MS)
    assert found.evidence.startswith("5 calls had")
    assert found.evidence.endswith("So did 10 calls of DORGQR, DLANGE (45.0 ms).")


def test_each_line_has_its_own_finding_unless_it_is_too_small_alone():
    through = ("logpdf (scipy/stats/_multivariate.py:9)",)
    lines = [each for n in range(4) for each in calls(1, POTRF, proven("repeated"), f"a.py:{n}", through)]
    assert [len(found.sites) for found in findings(*lines, wall_ms=100)] == [1, 1, 1, 1]
    assert [(found.time_ns, len(found.sites)) for found in findings(*lines, wall_ms=1000)] == [(40 * MS, 3)]
    assert findings(*lines, wall_ms=2100) == []


@pytest.mark.parametrize(("cpu_ms", "percent"), [(400, 20), (100, 80)], ids=["side by side", "in turn"])
def test_the_share_of_four_workers_is_what_the_run_would_save(cpu_ms, percent):
    work = [each for worker in range(4) for each in calls(2, GEMM, proven("repeated"), process=worker)]
    (found,) = findings(*work, wall_ms=100, cpu_ms=cpu_ms)
    assert found.share_percent == percent


@pytest.mark.parametrize("others", [0, 1, 2, 99])
def test_one_descheduled_call_is_no_finding(others):
    small, stalled = gemm(40, time="10.00us"), gemm(40, time="800.00ms")
    repeats = *calls(others, small, proven("repeated")), *calls(1, stalled, proven("repeated"))
    assert rules(*repeats, wall_ms=1000) == []


def test_calls_that_all_share_a_busy_machine_keep_their_share():
    quick, stalled = gemm(200, time="1.00ms"), gemm(200, time="20.00ms")
    repeat = proven("repeated")
    (found,) = findings(*calls(900, quick, repeat, threads=1), *calls(100, stalled, repeat, threads=1))
    assert found.time_ns == pytest.approx(2900 * MS, rel=0.05)


@pytest.mark.parametrize(
    ("log_line", "sight", "cure"),
    [
        (GEMM, structured("diagonal", 0.17), "d[:, None] * b"),
        (gemm(12, 90_000, 12, time="1.00ms"), structured("diagonal", 8.3), None),
        (GEMM, structured("triangular", 50), "scipy.linalg.blas.dtrmm"),
        (GEMM, structured("sparse", 2), "scipy.sparse.csr_array"),
        (GEMM, structured("sparse", 0), "Leave the call out"),
        (GESV, structured("sparse", 2), None),
        (GESV, structured("sparse", 0.4), "splu"),
        (GESV, structured("banded", 0.5, width=1), "solve_banded"),
        (GESV, structured("triangular", 50), "solve_triangular"),
        (GESV, structured("sparse", 1.1), None),
        (POTRF, structured("banded", 0.5, width=1), "cholesky_banded"),
        (POTRF, structured("diagonal", 0.17), "Keep only the diagonal"),
        (line("DGETRF(600,600,@,600,@,0)", "9.00ms"), structured("triangular", 50), "its own factor"),
        (SVD, structured("triangular", 50), None),
        (syevd("V"), structured("banded", 0.5, width=1), "eigh_tridiagonal"),
        (syevd("V"), structured("banded", 1.5, width=4), None),
        (syevd("N"), structured("banded", 1.5, width=4), "eigvals_banded"),
    ],
)
def test_structure_is_a_finding_only_where_a_routine_gains_from_it(log_line, sight, cure):
    remedies = [found.remedy for found in findings(*calls(5, log_line, sight))]
    assert [cure in remedy for remedy in remedies] == ([True] if cure else [])


@pytest.mark.parametrize(
    ("rule", "sight"), [("structured-matrix", structured("diagonal", 0.17)), ("real-as-complex", proven("real"))]
)
def test_the_first_step_of_a_loop_is_no_finding(rule, sight):
    first = calls(1, ZGEMM.replace("(N,N", "(T,N"), sight)
    assert rules(*first) == [rule]
    assert rules(*first, *calls(3, ZGEMM, None)) == []


@pytest.mark.parametrize(
    ("loop", "expected"),
    [
        ({proven("stackable"): 3, suspected("stackable"): 95, CLEAN: 2}, ["gemv-loop"]),
        ({proven("stackable"): 3, suspected("stackable"): 87, None: 10}, ["gemv-loop"]),
        ({proven("stackable"): 75, None: 25}, []),  # each matrix has four vectors
        ({proven("stackable"): 9, CLEAN: 1}, []),
        ({proven("stackable"): 1, suspected("stackable"): 990, refuted("stackable"): 9}, []),
        ({proven("repeated", "stackable"): 99, CLEAN: 1}, ["repeated-product"]),
    ],
)
def test_a_loop_needs_enough_vectors_for_a_gemm(loop, expected):
    assert rules(*(each for sight, count in loop.items() for each in calls(count, GEMV, sight))) == expected


@pytest.mark.parametrize(
    ("times_ms", "stakes_ms"), [((50, 50, 50), [120]), ((12, 12, 12), []), ((10, 10, 900), []), ((900,), [])]
)
def test_subnormal_numbers_must_have_slowed_their_calls(times_ms, stakes_ms):
    slow = [call(gemm(600, time=f"{time}.00ms"), sight=proven("subnormal")) for time in times_ms]
    assert [found.time_ns / MS for found in findings(*calls(5, GEMM, None), *slow)] == stakes_ms


def non_finite(passage="received", is_surely_first=True):
    return Sight(non_finite=NonFinite(passage, "x", is_nan=True, is_surely_first=is_surely_first))


def test_a_nan_stands_first_however_cheap_and_once_for_all_workers():
    copy = line("DCOPY(600,@,1,@,1)")
    workers = [call(text, "a.py:3", sight=non_finite(), process=n) for n in range(50) for text in (copy, dot())]
    first, second = findings(*workers, *calls(9, GEMM, proven("repeated")))
    assert (first.rule, first.name, first.sites[0].name, second.rule) == (
        "non-finite",
        "DDOT",
        "a.py:3",
        "repeated-product",
    )
    assert "received a NaN in X. No earlier call of its process had one. 50 processes" in first.evidence


def test_a_nan_after_an_infinity_is_part_of_its_finding():
    bound = Sight(non_finite=NonFinite("received", "x", is_nan=False, is_surely_first=True))
    (found,) = findings(call(dot(), "a.py:3", sight=bound), call(GEMM, "a.py:8", sight=non_finite()))
    assert [site.name for site in found.sites] == ["a.py:3"]
    assert found.evidence.endswith("The first NaN that was seen came later, in DGEMM at a.py:8.")


def test_a_complex_caller_is_told_of_routines_that_exist():
    zgels = line("ZGELS(N,600,600,1,@,600,@,600,@,900,0)", "9.00ms")
    zheev = line("ZHEEV(N,U,600,@,600,@,@,900,@,0)", "9.00ms")
    assert "ZUNMQR" in findings(*calls(5, zgels, proven("repeated"), "a.f90:3"))[0].remedy
    assert "ZHBEVD" in findings(*calls(5, zheev, structured("banded", 1, width=2), "a.f90:3"))[0].remedy


def test_the_runner_of_a_package_s_own_tests_is_not_the_package_to_blame():
    stack = "call (_pytest/python.py:9)", "test (scipy/linalg/tests/test_it.py:8)", "expm (scipy/linalg/_matfuncs.py:7)"
    (found,) = findings(*[call(GEMM, "scipy/linalg/_matfuncs.py:7", sight=proven("repeated"), stack=stack)] * 5)
    assert found.sites[0].via == "scipy/linalg/tests/test_it.py:8"


def test_a_nan_is_worded_by_what_is_known():
    (found,) = findings(call(GEMV, sight=non_finite("made", is_surely_first=False)))
    assert "made a NaN in X (the vector) from finite inputs. It is the first that was seen, but" in found.evidence

    profile = traced(call(SVD, sight=non_finite()))
    profile.tallies = [tally._replace(untimed=1, time_ns=0, histogram=b"") for tally in profile.tallies]
    assert "It never returned." in advise(Stats(profile))[0].evidence


@pytest.mark.parametrize(
    ("site", "through", "cure"),
    [
        ("fit.py:3", (), "scipy.linalg.cho_factor and cho_solve"),
        ("In[4]:3", (), "scipy.linalg.cho_factor and cho_solve"),
        ("fit.f90:3", (), "DPOTRF and DPOTRS"),
        ("fit.c:3", (), "dpotrf and dpotrs"),
        ("lapack.so+0x12", ("Rf_eval (libR.so+0x34)",), "chol and backsolve"),
        ("sys.so+0x12", ("jl_apply (libjulia-internal.so.1+0x34)",), "cholesky(a)"),
        ("fit.py:3", ("logpdf (scipy/stats/_multivariate.py:9)",), "how scipy.stats is used"),
    ],
)
def test_the_cure_is_in_the_caller_s_language(site, through, cure):
    assert cure in findings(*calls(5, POSV, proven("repeated"), site, through))[0].remedy


@pytest.mark.parametrize(
    ("log_line", "trait", "function"), [(INVERSE, "identity", "solve"), (POTRF, "repeated", "cho_factor")]
)
def test_nobody_is_told_to_call_what_they_call(log_line, trait, function):
    def remedy(called):
        return findings(*calls(5, log_line, proven(trait), through=(f"{called} (scipy/linalg/_basic.py:9)",)))[0].remedy

    assert function not in remedy(function)
    assert function in remedy("inv" if trait == "identity" else "solve")


def test_a_package_s_own_inverse_or_driver_is_no_finding():
    syev = line("DSYEV(V,U,500,@,500,@,@,9000,0)", "90.00ms")
    assert rules(*calls(5, syev, CLEAN, through=("fit (sklearn/covariance/_robust_covariance.py:9)",))) == []
    assert rules(*calls(5, INVERSE, proven("identity"), through=("fit (sklearn/gaussian_process/_gpr.py:9)",))) == []


@pytest.mark.parametrize(
    ("through", "expected"), [((), ["failed-call"]), (("cholesky (numpy/linalg/_linalg.py:9)",), [])]
)
def test_a_failure_that_numpy_raised_and_the_program_caught_is_no_finding(through, expected):
    assert rules(*calls(1, POTRF.replace("600,0)", "600,7)"), None, through=through)) == expected


def test_a_failure_that_scipy_handles_with_no_frame_of_the_user_s_is_no_finding():
    assert rules(*calls(1, POTRF.replace("600,0)", "600,7)"), None, "scipy/interpolate/_rbfinterp.py:68")) == []


def test_one_line_says_when_operands_were_not_seen():
    assert caveat(Stats(ingest(GESV))).startswith("A log has no operands: `mkltrace run` can tell")
    assert "`mkltrace run --operands all`" in caveat(Stats(traced(call(GESV))))
    assert caveat(Stats(traced(call(GESV, sight=CLEAN)))) is None
    assert caveat(Stats(ingest(line("FFT(dcfi64,desc:@)")))) is None


@pytest.mark.parametrize(
    ("log_line", "trait", "expected"),
    [
        (POSV, "repeated", {"DPOTRS uplo=L n=600 nrhs=1 lda=600 ldb=600": 97}),
        (POTRF, "repeated", {}),
        (GEMM, "repeated", {}),
        (INVERSE, "identity", {"DGESV n=600 nrhs=1 lda=600 ldb=600": 97}),
        (GEMV, "stackable", {"DGEMM transa=N transb=N m=600 n=97 k=600 lda=600 ldb=600 ldc=600": 1}),
        (
            line("CHERK(U,C,9,600,@,@,600,@,@,9)", "9.00us"),
            "real",
            {"SSYRK uplo=U trans=T n=9 k=600 lda=600 ldc=9": 97},
        ),
    ],
)
def test_replay_puts_its_gain_on_the_proven_calls_alone(log_line, trait, expected):
    others = *calls(3, log_line, CLEAN), *calls(40, log_line, suspected(trait))
    (found,) = findings(*calls(97, log_line, proven(trait)), *others)
    (trial,) = trials_for(found.rule, found.tallies, cores=2)
    assert trial.logged.calls == 97
    assert {f"{shape.name} {shape.describe()}": count for (shape, _), count in trial.proposed.items()} == expected


@pytest.mark.parametrize(
    ("log_line", "sight"), [(GEMM, structured("sparse", 0.4)), (ZGEMM, proven("real")), (INVERSE, proven("identity"))]
)
def test_the_steps_of_a_matrix_function_are_not_the_user_s_to_choose(log_line, sight):
    assert rules(*calls(5, log_line, sight))
    assert rules(*calls(5, log_line, sight, through=("expm (scipy/linalg/_matfuncs.py:350)",))) == []


def test_a_failure_counts_only_the_calls_that_nobody_has_handled():
    failed = POTRF.replace("600,0)", "600,7)")
    (found,) = findings(*calls(1, failed, None), *calls(9, failed, None, through=("cholesky (numpy/linalg/a.py:9)",)))
    assert found.evidence == "info=7 (1 time)."


def test_a_package_may_have_handled_its_own_infinity():
    sight = Sight(non_finite=NonFinite("received", "a", is_nan=False, is_surely_first=True))
    (found,) = findings(*calls(1, GEMV, sight, through=("fit (scipy/interpolate/_bary_rational.py:530)",)))
    assert found.remedy.endswith("If both pass, scipy.interpolate has handled it.")
