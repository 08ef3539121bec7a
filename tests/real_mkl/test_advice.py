"""MKL makes the present and the proposed call of every rule that can be measured."""

from threading import Event

from mkltrace.analysis.advice.gains import PROPOSALS, trials_for
from mkltrace.analysis.stats import Stats
from mkltrace.measure.installed import find
from mkltrace.measure.trials import time_trials
from mkltrace.model.options import ReplayControls, ReplayOptions
from mkltrace.model.sight import Sight
from mkltrace.reports.advice import advise
from tests.support import STATE, as_json, line, need
from tests.traced import call, traced

ONE_THREAD = STATE.replace("NThr:2", "NThr:1")
ON_MKL = {"implementation": "oneMKL 2026.2", "threads": 1}
# Each with the trait that its operands are to have.
CALLS = {
    "DSYGV(1,V,L,90,@,90,@,90,@,@,9000,0)": None,
    "ZHEEV(V,U,90,@,90,@,@,9000,@,0)": None,
    "SGESVD(A,A,99,90,@,99,@,@,99,@,90,@,9000,0)": None,
    "DGELSS(99,90,1,@,99,@,99,@,@,90,@,9000,0)": None,
    "DGETRI(40,@,40,@,@,900,0)": None,
    "ZHETRI(U,40,@,40,@,@,0)": None,
    "FFT(dcfi251,desc:@)": None,
    "DGESV(40,40,@,40,@,@,40,0)": "identity",
    "DTRSM(L,L,N,N,40,40,@,@,40,@,40)": "identity",
    "ZHESV(U,40,1,@,40,@,@,40,@,9000,0)": "repeated",
    "DGEMM(T,N,40,50,60,@,@,60,@,60,@,@,40)": "repeated",
    "ZHEEVD(V,U,40,@,40,@,@,9000,@,9000,@,900,0)": "real",
    "DGEMV(T,30,50,@,@,30,@,1,@,@,1)": "stackable",
}


def test_every_proposal_is_a_valid_call():
    need(find("mkl"), "MKL (make real-mkl)")
    calls = [
        call(line(text, "1.00ms"), f"app.c:{number}", sight=trait and Sight(True, (trait,)), **ON_MKL)
        for number, (text, trait) in enumerate(CALLS.items())
    ]
    stats = Stats(traced(*calls * 20))
    findings = advise(stats)
    trials = [trial for finding in findings for trial in trials_for(finding.rule, finding.tallies, cores=1)]
    times = time_trials(trials, stats.profile, ReplayOptions(["mkl"]), ReplayControls(Event()))

    assert PROPOSALS.keys() - {finding.rule for finding in findings} == {"single-threaded", "thread-contention"}
    assert (len(trials), times.reasons) == (len(CALLS), {})


def test_a_solve_saves_most_of_an_inverse(tmp_path):
    need(find("mkl"), "MKL (make real-mkl)")
    log = tmp_path / "app.log"
    log.write_text(line("DGETRI(200,@,200,@,@,9000,0)", "1.00ms", ONE_THREAD))
    (finding,) = as_json("advise", "--replay", log)["findings"]
    assert (finding["rule"], 0 < finding["saved_ns"] < 1_000_000) == ("explicit-inverse", True)
