"""MKL makes the present and the proposed call of every rule that can be measured."""

from threading import Event

from mkltrace.analysis.advice.gains import PROPOSALS, trials_for
from mkltrace.measure.installed import find
from mkltrace.measure.workload import time_trials
from mkltrace.model.options import ReplayControls, ReplayOptions
from mkltrace.reports.advice import advise
from tests.support import STATE, as_json, line, need, stats_of

ONE_THREAD = STATE.replace("NThr:2", "NThr:1")
CALLS = {
    "DSYGV(1,V,L,40,@,40,@,40,@,@,9000,0)": 1,
    "ZHEEV(V,U,40,@,40,@,@,9000,@,0)": 1,
    "SGESVD(A,N,50,40,@,50,@,@,50,@,1,@,9000,0)": 1,
    "DGELSS(50,40,1,@,50,@,50,@,@,40,@,9000,0)": 1,
    "DGETRI(40,@,40,@,@,900,0)": 1,
    "DGESV(40,40,@,40,@,@,40,0)": 5,
    "ZHESV(U,40,1,@,40,@,@,40,@,9000,0)": 5,
    "DGEMV(T,30,50,@,@,30,@,1,@,@,1)": 100,
    "DGEMM(T,N,4,5,6,@,@,6,@,6,@,@,4)": 1000,
    "FFT(dcfi251,desc:@)": 1,
}


def test_every_proposal_is_a_valid_call():
    need(find("mkl"), "MKL (make real-mkl)")
    stats = stats_of("".join(line(call, f"{10 / count:.3f}ms", ONE_THREAD) * count for call, count in CALLS.items()))
    findings = advise(stats)
    trials = [trial for finding in findings for trial in trials_for(finding.rule, finding.tallies, cores=1)]
    times = time_trials(trials, stats.profile, ReplayOptions(), ReplayControls(Event()))

    assert PROPOSALS.keys() - {finding.rule for finding in findings} == {"single-threaded", "thread-contention"}
    assert (len(trials), times.reasons) == (len(CALLS) + 1, {})  # DGESV is both an inverse and repeated


def test_a_solve_saves_most_of_an_inverse(tmp_path):
    need(find("mkl"), "MKL (make real-mkl)")
    log = tmp_path / "app.log"
    log.write_text(line("DGETRI(200,@,200,@,@,9000,0)", "1.00ms", ONE_THREAD))
    (finding,) = as_json("advise", "--replay", log)["findings"]
    assert (finding["rule"], 0 < finding["saved_ns"] < 1_000_000) == ("explicit-inverse", True)
