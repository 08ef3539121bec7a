import pytest

from mkltrace.analysis.advice import RULES
from mkltrace.analysis.advice.algorithms import next_smooth, padded_lengths
from mkltrace.analysis.stats import Stats
from mkltrace.model.profile import Run
from mkltrace.reports.advice import advise
from mkltrace.routines.fft import FftRoutine
from tests.support import BANNER, LOGS, STATE, dot, gemm, ingest, line, primitive, report_of, stats_of

ONE_THREAD = STATE.replace("NThr:2", "NThr:1")
LARGE = gemm(2000, time="1.00s")


def gesv(nrhs, info=0):
    return line(f"DGESV(500,{nrhs},@,500,@,@,500,{info})", "20.00ms")


def gemv(m, trans="N"):
    return line(f"DGEMV({trans},{m},500,@,@,{m},@,1,@,@,1)", "90.00us")


def stalled(state):
    return "".join(gemm(size, time="15.80ms", state=state) * 3 for size in (64, 128, 256))


def syev(job, n=500):
    return line(f"DSYEV({job},U,{n},@,500,@,@,9000,0)", "90.00ms")


def sygv(name, integer_workspace=""):
    return line(f"{name}(1,V,L,640,@,640,@,640,@,@,9000{integer_workspace},0)", "99.00ms")


def gelss(n):
    return line(f"DGELSS(900,{n},1,@,900,@,900,@,@,{n},@,9000,0)", "9.00ms")


def basis(vectors):
    return line(f"DGEMV(N,4900,{vectors},@,@,4900,@,1,@,@,1)", "90.00us")


def copies(stalls, state=STATE):
    copy = "DCOPY(4900,@,1,@,1)"
    return line(copy, "6.00us", state) * 50 + line(copy, "8.00ms", state) * stalls


# A log on which the rule fires, and a close one on which it must not.
CASES = [
    ("failed-call", LARGE + gesv(1, info=2), LARGE + gesv(1)),
    ("failed-call", LARGE + "Intel MKL ERROR: Parameter 1 was incorrect on entry to DGEMM .\n", LARGE),
    ("timer-floor", dot() * 100, dot() * 100 + LARGE),
    ("explicit-inverse", gesv(500), gesv(499)),
    ("explicit-inverse", line("DGETRI(500,@,500,@,@,900,0)", "9.00ms"), line("DGETRI(500,@,500,@,@,-1,0)", "9.00ms")),
    ("awkward-fft-size", line("FFT(dcfi64x122,desc:@)", "1.00ms"), line("FFT(dcfi64x118,desc:@)", "1.00ms")),
    ("slower-driver", syev("V"), syev("N")),
    ("gemv-loop", gemv(500) * 200, "".join(map(gemv, range(400, 600)))),
    ("gemv-loop", gemv(500, "T") * 200, (gemv(500, "T") + gemv(500)) * 200),
    ("gemv-loop", gemv(500) * 200 + dot(500) * 2, (gemv(500) + dot(500)) * 200),
    ("gemv-loop", (basis(10) + basis(20)) * 200, (basis(10) + basis(11)) * 200),
    ("thread-contention", copies(stalls=9), copies(stalls=9, state=ONE_THREAD)),
    ("thread-contention", copies(stalls=9), copies(stalls=2)),
    ("thread-contention", copies(stalls=9), copies(stalls=9) + dot() * 9000 + LARGE),
    ("thread-contention", dot(time="8.00ms") * 9, dot(10**7, time="8.00ms") * 9),
    ("slower-driver", syev("V", n=26), syev("V", n=25)),
    ("slower-driver", sygv("DSYGV"), sygv("DSYGVD", ",@,900")),
    ("slower-driver", line("DSTEQR(I,500,@,@,@,500,@,0)", "9.00ms"), line("DSTEQR(N,500,@,@,@,500,@,0)", "9.00ms")),
    ("slower-driver", gelss(n=60), gelss(n=20)),
    (
        "single-threaded",
        gemm(2000, time="1.00s", state=ONE_THREAD),
        line("DPBTRF(L,9000000,20,@,21,0)", "2.00s", ONE_THREAD),
    ),
    ("tiny-gemms", gemm(16) * 1000, gemm(32) * 1000),
    ("tiny-gemms", gemm(4) * 1000, gemm(4) * 1000 + dot() * 30),
    ("repeated-factorization", gesv(1) * 10, "".join(map(gesv, range(1, 11)))),
    ("single-threaded", gemm(2000, time="1.00s", state=ONE_THREAD), LARGE),
    ("single-threaded", BANNER.replace("intel_thread", "sequential") + LARGE, gemm(200, state=ONE_THREAD)),
    ("thread-contention", stalled(STATE), stalled(ONE_THREAD)),
    ("rank-imbalance", f"[0] {LARGE}[1] {LARGE}[1] {LARGE}", f"[0] {LARGE}[1] {LARGE}"),
    (
        "onednn-reorders",
        primitive("reorder", "4") + primitive("sum", "4"),
        primitive("reorder", "4") + primitive("sum", "4", "9"),
    ),
    ("onednn-reference", primitive("eltwise", "4", implementation="ref:any"), primitive("eltwise", "4")),
]


def rules(*log):
    return [finding.rule for finding in advise(stats_of(*log))]


@pytest.mark.parametrize(("rule", "firing", "quiet"), CASES, ids=[case[0] for case in CASES])
def test_a_rule_fires_on_its_case_and_not_on_a_near_miss(rule, firing, quiet):
    assert rule in rules(firing)
    assert rule not in rules(quiet)


def test_every_rule_has_a_case():
    assert {case[0] for case in CASES} == set(RULES)


def test_findings_are_ranked_and_those_under_a_hundredth_are_dropped():
    assert rules(gesv(500), syev("V")) == ["slower-driver", "explicit-inverse"]
    assert rules(gesv(500), syev("V"), LARGE * 3) == ["slower-driver"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mkl2025-regression-a", set()),
        ("mkl2025-regression-b", {"repeated-factorization"}),
        ("mkl2025-pathologies", {"failed-call", "explicit-inverse", "repeated-factorization"}),
        ("mkl2025-numpy-fft", {"awkward-fft-size", "timer-floor"}),
        ("mkl2024-torch-contended", {"thread-contention"}),
        ("mkl2026-dftbplus-qr", {"slower-driver"}),
        ("mkl2026-dftbplus-dc", set()),
        ("mkl2026-dftbplus-dc-2threads", {"thread-contention"}),
    ],
)
def test_real_workloads(name, expected):
    assert set(rules((LOGS / f"{name}.log.zst").read_bytes())) == expected


@pytest.mark.parametrize(("waiting_ns", "expected"), [(10**9, ["thread-contention"]), (10**7, []), (None, [])])
def test_threads_that_were_seen_to_wait_are_a_finding(waiting_ns, expected):
    profile = ingest(LARGE)
    profile.runs = [Run("app", None, 0, 10**9, 0, (), cpu_ns=10**9, waiting_ns=waiting_ns)]
    assert [finding.rule for finding in advise(Stats(profile))] == expected


def test_the_next_good_length_is_what_a_search_finds():
    smooth = [n for n in range(1, 1100) if (2 * 3 * 5 * 7) ** 11 % n == 0]
    assert [next_smooth(n) for n in range(1, 1000)] == [min(m for m in smooth if m >= n) for n in range(1, 1000)]
    assert "10007 to 10080" in advise(stats_of(line("FFT(dcfo10007,desc:@)", "1.00ms")))[0].remedy


@pytest.mark.parametrize(
    ("name", "implementation", "is_reference"),
    [
        ("rnn", "ref:any", False),
        ("concat", "ref:any", False),
        ("sum", "ocl:ref:any", False),
        ("convolution", "ref_fused_convolution:any:jit_1x1:avx2:jit_dw:avx2", False),
        ("convolution", "ref_fused_convolution:any:ref:any:jit_dw:avx2", True),
        ("deconvolution", "ocl:ref:any+jit:ir", False),
        ("deconvolution", "conv:any+ref:any", True),
        ("matmul", "ref_int8:any", True),
        ("inner_product", "gemm:ref", True),
    ],
)
def test_a_wrapper_around_optimized_code_is_no_reference_code(name, implementation, is_reference):
    assert ("onednn-reference" in rules(primitive(name, "4", implementation=implementation))) == is_reference


def test_a_call_that_encloses_others_is_not_judged_by_their_work():
    profile = ingest(primitive("matmul", "4", time="90", implementation="ref:any"), stalled(STATE))
    assert {finding.rule for finding in advise(Stats(profile))} == {"onednn-reference", "thread-contention"}
    profile.tallies = [tally._replace(context=tally.context._replace(encloses=True)) for tally in profile.tallies]
    assert advise(Stats(profile)) == []


def test_the_wall_time_of_a_run_changes_only_the_base_of_a_finding_s_share():
    log = gesv(500), syev("V"), stalled(STATE), dot() * 9000
    of_log, of_run = ingest(*log), ingest(*log)
    of_run.runs = [Run("app", rank=None, exit_code=0, wall_ns=10**12, peak_memory_bytes=0, history=())]
    assert Stats(of_run).wall_ns == 10**12
    assert len(advise(Stats(of_log))) == 3
    assert [found._replace(share_percent=None) for found in advise(Stats(of_run))] == [
        found._replace(share_percent=None) for found in advise(Stats(of_log))
    ]
    assert advise(Stats(of_run))[0].share_percent == 100 * advise(Stats(of_log))[0].time_ns / 10**12
    findings = "for 3 findings: thread-contention, slower-driver, ..."
    assert report_of(of_log).notes[-1] == f"Run mkltrace advise {findings}"
    assert report_of(of_run).notes[-1] == f"Run mkltrace advise on the profile (run -o NAME.json) {findings}"


@pytest.mark.parametrize(
    ("kinds", "lengths", "padded"),
    [  # FFTW's manual: the logical length is 2(n-1) for REDFT00, 2(n+1) for RODFT00, 2n for their kin, and else n
        (("REDFT00", "RODFT00"), (4097, 8191), (4097, 8191)),
        (("REDFT00", "RODFT00"), (8192, 4096), (8193, 4115)),
        (("REDFT10", "RODFT11", "R2HC", "DHT"), (8191, 8191, 8191, 4096), (8192, 8192, 8192, 4096)),
        (("REDFT00",), (1,), (1,)),
        (None, (8191,), (8191,)),
    ],
)
def test_a_real_to_real_transform_is_padded_by_its_logical_length(kinds, lengths, padded):
    args = {"domain": "real-to-real", "lengths": lengths} | ({"kinds": kinds} if kinds else {})
    assert padded_lengths(FftRoutine.shape_of("FFT", args)) == padded
