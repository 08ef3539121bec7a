"""Which candidates a traced run suggests."""

from collections import Counter

import pytest

from mkltrace.analysis.tuning import OtherLibrary, Planner, Usage
from mkltrace.measure.installed import InstalledLibrary
from mkltrace.model.events import UNOPTIMIZED, Banner
from tests.support import dot, gemm, line
from tests.traced import call, traced

PRODUCT = gemm(1000, time="100.00ms")
REFERENCE = Banner("reference BLAS", UNOPTIMIZED, file="/lib/libblas.so.3", processor="AVX2")
MKL = Banner("oneMKL 2026.2", threading="intel_thread", file="/lib/libmkl_rt.so")


def openblas(kernels="Haswell", processor="AVX2", version="0.3.30", threading="pthreads", **facts):
    facts = {"file": f"/lib/libopenblas-{version}.so", "has_other_kernels": True, **facts}
    return Banner(f"OpenBLAS {version}", kernels, threading, processor=processor, **facts)


def usage_of(*banners, lines=(PRODUCT,), ranks=0, **context):
    """The first library is the busiest."""
    calls = [
        call(text, implementation=banner.version, isa=banner.isa, **context)
        for banner in [banners[0], *banners]
        for text in lines
    ]
    profile = traced(*calls, banner=banners[0])
    profile.banners.update(banners[1:])
    profile.rank_time_ns = Counter(range(ranks))
    return Usage(profile)


def own(usage, environment=None, threads=(), cores=2):
    return [plan.setting.describe() for plan in Planner(usage, environment or {}, threads, cores).own_plans()]


def switched(usage, banner, environment=None, threads=(1,)):
    other = OtherLibrary(InstalledLibrary(("/new.so",)), banner._replace(file=None, processor=None))
    return [plan.setting.describe() for plan in Planner(usage, environment or {}, threads, 2).other_plans([other])]


@pytest.mark.parametrize(
    ("banner", "settings"),
    [
        (openblas(), ["OPENBLAS_NUM_THREADS=1"]),
        (openblas(threading="openmp"), ["OMP_NUM_THREADS=1"]),
        (openblas(threading="sequential"), []),
        (MKL, ["MKL_NUM_THREADS=1"]),
        (REFERENCE, []),
    ],
)
def test_threads_are_set_by_the_variable_that_the_library_obeys(banner, settings):
    assert own(usage_of(banner)) == settings


def test_an_inherited_variable_that_would_outrank_ours_is_emptied():
    inherited = {"MKL_DOMAIN_NUM_THREADS": "MKL_DOMAIN_BLAS=2"}
    assert own(usage_of(MKL), inherited) == ["MKL_NUM_THREADS=1 MKL_DOMAIN_NUM_THREADS=''"]


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        (usage_of(MKL, threads=1), [8, 16]),
        (usage_of(MKL, threads=1, lines=[dot()]), []),
        (usage_of(MKL, threads=16, ranks=4), [4, 1, 2]),
        (usage_of(MKL._replace(cores=1), threads=1, ranks=2), []),
    ],
    ids=["alone", "no work for threads", "four ranks", "bound to a core"],
)
def test_thread_counts_fit_the_cores_of_a_rank(usage, counts):
    assert own(usage, cores=16) == [f"MKL_NUM_THREADS={count}" for count in counts]


@pytest.mark.parametrize(
    ("banners", "core_types"),
    [
        ([openblas("Nehalem")], ["Haswell"]),
        ([openblas("Prescott", "AVX-512")], ["SkylakeX", "Haswell"]),
        ([openblas("Zen", "AVX-512")], ["SkylakeX"]),
        ([openblas("Nehalem", "AVX-512"), openblas("Nehalem", "AVX-512", "0.3.3")], ["Haswell"]),
        ([openblas("Cooperlake", "AVX-512")], []),
        ([openblas("Nehalem", "SSE")], []),
        ([openblas("Nehalem", has_other_kernels=False)], []),
    ],
)
def test_newer_core_types_must_suit_the_processor_and_every_openblas(banners, core_types):
    assert own(usage_of(*banners, threads=1), threads=[1]) == [f"OPENBLAS_CORETYPE={each}" for each in core_types]


def test_the_second_pool_gets_one_thread_by_its_variable_if_it_has_one_of_its_own():
    assert own(usage_of(MKL, openblas()), threads=[2]) == ["OPENBLAS_NUM_THREADS=1"]
    wheels = usage_of(openblas(), openblas(version="0.3.29"), rival="/lib/libopenblas-0.3.29.so")
    assert own(wheels, threads=[2]) == ["--one-thread libopenblas-0.3.29.so", "OPENBLAS_THREAD_TIMEOUT=4"]


def test_a_library_of_the_same_conventions_is_preloaded_before_what_is_there():
    settings = switched(usage_of(REFERENCE, threads=1), openblas("Prescott"), {"LD_PRELOAD": "/old.so"})
    assert settings == ["OPENBLAS_CORETYPE=Haswell OPENBLAS_NUM_THREADS=1 LD_PRELOAD=/new.so:/old.so"]


@pytest.mark.parametrize(
    ("present", "other"),
    [
        (REFERENCE, MKL),
        (MKL, openblas()),
        (openblas(interface="ilp64"), openblas()),
        (openblas(file="/scipy.libs/libscipy_openblas.so"), openblas()),
        (REFERENCE, Banner("libmine.so")),
    ],
)
def test_any_other_goes_through_the_tracer(present, other):
    (setting,) = switched(usage_of(present), other)
    assert setting.endswith(" --library /new.so")
    assert "LD_PRELOAD" not in setting


def test_the_one_call_of_importing_numpy_does_not_make_a_program_single_precision():
    assert not usage_of(MKL, lines=[PRODUCT, line("SDOT(2,@,1,@,1)")]).has_single_precision
    assert usage_of(MKL, lines=[PRODUCT, gemm(500, name="SGEMM")]).has_single_precision
