import pytest

from mkltrace.analysis.advice import RULES
from mkltrace.analysis.advice.algorithms import padded_lengths
from mkltrace.analysis.stats import Stats
from mkltrace.reports.advice import advise
from mkltrace.reports.findings import WORDS
from mkltrace.routines.fft import FftRoutine, next_smooth
from tests.support import LOGS, STATE, dot, gemm, ingest, line, primitive, stats_of

ONE_THREAD = STATE.replace("NThr:2", "NThr:1")
LARGE = gemm(2000, time="1.00s")
INVERSE = line("DGETRI(500,@,500,@,@,900,0)", "20.00ms")


def gesv(nrhs, info=0):
    return line(f"DGESV(500,{nrhs},@,500,@,@,500,{info})", "20.00ms")


def stalled(state):
    return "".join(gemm(size, time="15.80ms", state=state) * 3 for size in (64, 128, 256))


def gesvd(jobu, jobvt, m=500):
    return line(f"DGESVD({jobu},{jobvt},{m},500,@,{m},@,@,{m},@,500,@,9000,0)", "90.00ms")


def syev(job, n=500, time="90.00ms"):
    return line(f"DSYEV({job},U,{n},@,500,@,@,9000,0)", time)


def sygv(name, integer_workspace=""):
    return line(f"{name}(1,V,L,640,@,640,@,640,@,@,9000{integer_workspace},0)", "99.00ms")


def gelss(n):
    return line(f"DGELSS(900,{n},1,@,900,@,900,@,@,{n},@,9000,0)", "9.00ms")


def copies(stalls, state=STATE):
    copy = "DCOPY(4900,@,1,@,1)"
    return line(copy, "6.00us", state) * 50 + line(copy, "8.00ms", state) * stalls


# A log on which the rule fires, and a close one on which it must not.
CASES = [
    ("failed-call", LARGE + gesv(1, info=2), LARGE + gesv(1)),
    ("failed-call", LARGE + "Intel MKL ERROR: Parameter 1 was incorrect on entry to DGEMM .\n", LARGE),
    ("timer-floor", dot() * 100, dot() * 100 + LARGE),
    ("explicit-inverse", line("DPOTRI(L,500,@,500,0)", "9.00ms"), gesv(500)),
    ("explicit-inverse", line("DGETRI(500,@,500,@,@,900,0)", "9.00ms"), line("DGETRI(500,@,500,@,@,-1,0)", "9.00ms")),
    ("awkward-fft-size", line("FFT(dcfi64x122,desc:@)", "1.00ms"), line("FFT(dcfi64x118,desc:@)", "1.00ms")),
    ("slower-driver", syev("V"), syev("N")),
    ("thread-contention", copies(stalls=9), copies(stalls=9, state=ONE_THREAD)),
    ("thread-contention", copies(stalls=9), copies(stalls=2)),
    ("thread-contention", copies(stalls=9), copies(stalls=9) + dot() * 9000 + LARGE),
    ("thread-contention", dot(time="8.00ms") * 9, dot(10**7, time="8.00ms") * 9),
    ("slower-driver", syev("V", 30, "90.00us"), syev("V", 25, "90.00us")),
    ("slower-driver", gesvd("A", "A"), gesvd("A", "N")),
    ("slower-driver", gesvd("S", "S"), gesvd("S", "S", m=90_000)),
    ("slower-driver", sygv("DSYGV"), sygv("DSYGVD", ",@,900")),
    ("slower-driver", line("DSTEQR(I,500,@,@,@,500,@,0)", "9.00ms"), line("DSTEQR(N,500,@,@,@,500,@,0)", "9.00ms")),
    ("slower-driver", gelss(n=400), gelss(n=20)),
    ("thread-contention", stalled(STATE), stalled(ONE_THREAD)),
    ("rank-imbalance", f"[0] {LARGE}[1] {LARGE}[1] {LARGE}", f"[0] {LARGE}[1] {LARGE}"),
    (
        "onednn-reorders",
        primitive("reorder", "4") * 2 + primitive("sum", "4"),
        primitive("reorder", "4") + primitive("sum", "4"),
    ),
    ("onednn-reference", primitive("eltwise", "4", implementation="ref:any"), primitive("eltwise", "4")),
]


def rules(*log):
    return [finding.rule for finding in advise(stats_of(*log))]


@pytest.mark.parametrize(("rule", "firing", "quiet"), CASES, ids=[case[0] for case in CASES])
def test_a_rule_fires_on_its_case_and_not_on_a_near_miss(rule, firing, quiet):
    assert rule in rules(firing)
    assert rule not in rules(quiet)


def test_every_rule_has_words():
    assert WORDS.keys() == RULES.keys()


def test_shapes_alone_prove_no_waste():
    gemv = line("DGEMV(N,500,500,@,@,500,@,1,@,@,1)", "90.00us")
    assert rules(gesv(1) * 10, gesv(500) * 10, gemv * 2000, gemm(8, time="90.00us") * 2000) == []


def test_findings_are_ranked_and_those_under_two_percent_are_dropped():
    assert rules(INVERSE, syev("V")) == ["slower-driver", "explicit-inverse"]
    assert rules(INVERSE, syev("V"), LARGE) == ["slower-driver"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mkl2025-regression-a", set()),
        ("mkl2025-regression-b", set()),
        ("mkl2025-pathologies", {"failed-call"}),
        ("mkl2025-numpy-fft", {"awkward-fft-size", "timer-floor"}),
        ("mkl2024-torch-contended", {"thread-contention"}),
        ("mkl2026-dftbplus-qr", {"slower-driver"}),
        ("mkl2026-dftbplus-dc", set()),
        ("mkl2026-dftbplus-dc-2threads", {"thread-contention"}),
    ],
)
def test_real_workloads(name, expected):
    assert set(rules((LOGS / f"{name}.log.zst").read_bytes())) == expected


def test_the_next_good_length_is_what_a_search_finds():
    smooth = [n for n in range(1, 1100) if (2 * 3 * 5 * 7) ** 11 % n == 0]
    assert [next_smooth(n, (2, 3, 5, 7)) for n in range(1, 1000)] == [
        min(m for m in smooth if m >= n) for n in range(1, 1000)
    ]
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


@pytest.mark.parametrize(("wall_ms", "shares"), [(None, [100]), (500, [4]), (1100, [])])
def test_a_share_is_of_the_wall_time_where_that_is_known(wall_ms, shares):
    stats = Stats(ingest(INVERSE), wall_ns=wall_ms and wall_ms * 10**6)
    assert [found.share_percent for found in advise(stats)] == shares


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
