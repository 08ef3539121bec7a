"""`advise --replay`, with timings that the tests choose. tests/real_mkl/test_advice.py has real ones."""

import pytest

from mkltrace.analysis.advice import find_all
from mkltrace.analysis.advice.gains import check, trials_for
from mkltrace.analysis.stats import Stats
from mkltrace.model.intervals import Timing
from mkltrace.model.profile import Run
from mkltrace.model.replay import TrialTimes
from mkltrace.model.sight import NonFinite, Sight
from mkltrace.reports.advice import AdviceReport, advise
from tests.support import STATE, gemm, ingest, line, mkltrace
from tests.traced import call, traced

ONE_THREAD = STATE.replace("NThr:2", "NThr:1")
MS = 1_000_000


def on_one_thread(call, time):
    return line(call, time, ONE_THREAD)


def stats_for(log):
    """Only a run can show the idle cores that the large factorization could use."""
    profile = ingest(log)
    if log == LARGE_POTRF:
        profile.runs = [Run("app", None, 0, 2000 * MS, 0, (), idle_ns=14_000 * MS)]
    return Stats(profile)


LARGE_POTRF = on_one_thread("DPOTRF(L,4000,@,4000,0)", "1.00s")
SYEV = on_one_thread("DSYEV(V,U,500,@,500,@,@,9000,0)", "100.00ms")
INVERSE = on_one_thread("DGETRI(500,@,500,@,@,900,0)", "50.00ms")

# A rule, a log on which it fires, and what is called instead: how often, with how many threads.
PROPOSALS = [
    ("slower-driver", SYEV, {("DSYEVD jobz=V uplo=U n=500 lda=500", 1): 1}),
    (
        "slower-driver",
        line("ZGESVD(S,S,900,500,@,900,@,@,900,@,500,@,9000,@,0)", "90.00ms"),
        {("ZGESDD jobz=S m=900 n=500 lda=900 ldu=900 ldvt=500", 2): 1},
    ),
    ("explicit-inverse", INVERSE * 2, {("DGETRS trans=N n=500 nrhs=1 lda=500 ldb=500", 1): 2}),
    (
        "awkward-fft-size",
        line("FFT(dcfi251,desc:@)", "1.00ms"),
        {("FFT double complex forward in-place 252", 2): 1},
    ),
    (
        "single-threaded",
        LARGE_POTRF,
        {("DPOTRF uplo=L n=4000 lda=4000", 8): 1},
    ),
]


@pytest.mark.parametrize(("rule", "log", "expected"), PROPOSALS, ids=[case[0] for case in PROPOSALS])
def test_what_is_proposed(rule, log, expected):
    (finding,) = [finding for finding in advise(stats_for(log)) if finding.rule == rule]
    (trial,) = trials_for(rule, finding.tallies, cores=8)
    proposed = {
        (f"{shape.name} {shape.describe()}", threads): count for (shape, threads), count in trial.proposed.items()
    }
    assert proposed == expected


def checked(log, times_ms, is_like_the_log=True, was_busy=False):
    """Each time is by routine, and sure to within 10%."""

    def measure(trials):
        calls = {call for trial in trials for call in trial.calls}
        times_ns = {call: MS * times_ms[call.shape.name] for call in calls if call.shape.name in times_ms}
        timings = {call: Timing(time_ns, 0.9 * time_ns, 1.1 * time_ns) for call, time_ns in times_ns.items()}
        reasons = dict.fromkeys(calls - timings.keys(), "the budget ran out")
        return TrialTimes(timings, reasons, "oneMKL 2025.3", is_like_the_log, was_busy, [], was_interrupted=False)

    stats = stats_for(log) if isinstance(log, str) else Stats(log)
    return AdviceReport(stats, *check(find_all(stats), stats, 2, measure))


def savings(result):
    return [(finding.rule, finding.saved_ns) for finding in result.findings]


def test_findings_are_ranked_by_what_they_save():
    result = checked(SYEV + INVERSE, {"DSYEV": 100, "DSYEVD": 75, "DGETRI": 50, "DGETRS": 5})
    assert savings(result) == [("explicit-inverse", 45 * MS), ("slower-driver", 25 * MS)]
    assert result.findings[0].saved_percent == pytest.approx(30)
    assert "30.0% of the time in calls, if each inverse multiplies one vector: 10 times" in result.findings[0].gain


@pytest.mark.parametrize(("present_ms", "saved_ms"), [(400, 50), (40, 20)])
def test_no_more_is_saved_than_the_log_or_the_replay_took(present_ms, saved_ms):
    result = checked(SYEV, {"DSYEV": present_ms, "DSYEVD": present_ms / 2})
    assert savings(result) == [("slower-driver", saved_ms * MS)]


def test_a_gain_within_the_noise_claims_nothing():
    (finding,) = checked(SYEV, {"DSYEV": 100, "DSYEVD": 90}).findings
    assert (finding.saved_ns, finding.gain.startswith("Not clear")) == (None, True)


def test_what_gains_nothing_is_dropped_by_name():
    result = checked(SYEV, {"DSYEV": 100, "DSYEVD": 99})
    assert result.findings == []
    assert "Dropped slower-driver: DSYEV" in result.notes[1]


def test_a_repeat_is_saved_whole_and_a_nan_stays_first():
    repeat = call(gemm(600, time="10.00ms"), threads=1, sight=Sight(True, ("repeated",)))
    suspect = call(gemm(600, time="10.00ms"), threads=1, sight=Sight(suspected=("repeated",)))
    nan = call(gemm(9), "a.py:1", threads=1, sight=Sight(non_finite=NonFinite("received", "a", True, True)))
    result = checked(traced(*[repeat] * 3, *[suspect] * 9, nan), {"DGEMM": 10})
    assert savings(result) == [("non-finite", None), ("repeated-product", 30 * MS)]
    assert result.findings[1].gain.endswith("of the time in calls. The suspected calls are not counted.")


def test_what_was_not_measured_stays_and_claims_nothing():
    result = checked(SYEV + INVERSE, {"DSYEV": 100, "DGETRI": 50, "DGETRS": 5})
    assert savings(result) == [("explicit-inverse", 45 * MS), ("slower-driver", None)]
    assert "Could not measure slower-driver: DSYEV; the budget ran out." in result.notes


@pytest.mark.parametrize(
    ("one_thread_ms", "is_like_the_log", "expected"),
    [(10, True, [("thread-contention", 900 * MS)]), (10, False, []), (60, True, [])],
)
def test_replay_finds_contention_that_the_log_does_not_show(one_thread_ms, is_like_the_log, expected):
    assert savings(checked(gemm(500, time="100.00ms") * 10, {"DGEMM": one_thread_ms}, is_like_the_log)) == expected


def test_start_up_is_no_contention():
    assert checked(gemm(300, time="150.00ms") + gemm(300, time="900.00us") * 20, {"DGEMM": 1.6}).findings == []


@pytest.mark.parametrize(("was_busy", "rules"), [(True, ["single-threaded"]), (False, [])])
def test_a_busy_machine_cannot_show_that_threads_gain_nothing(was_busy, rules):
    result = checked(LARGE_POTRF, {"DPOTRF": 1000}, was_busy=was_busy)
    assert [finding.rule for finding in result.findings] == rules


def test_the_options_of_replay_need_it():
    done = mkltrace("advise", "--budget", "1s", "fixtures/sites.json")
    assert (done.returncode, "need --replay" in done.stderr) == (2, True)
