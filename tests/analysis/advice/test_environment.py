"""The rules about the library that a program was given."""

import pytest

from mkltrace.analysis.stats import Stats
from mkltrace.model.events import UNOPTIMIZED, Banner
from mkltrace.reports.advice import advise
from mkltrace.reports.remarks import setting
from tests.support import BANNER, STATE, dot, gemm, ingest, line
from tests.traced import OPENBLAS, call, traced

PRODUCT = gemm(1000, time="100.00ms")
REFERENCE = Banner("reference BLAS", UNOPTIMIZED, file="/usr/lib/blas/libblas.so.3", processor="AVX2")


def openblas(kernels, processor="AVX2", version=OPENBLAS, **facts):
    return Banner(version, kernels, processor=processor, **{"has_other_kernels": True, **facts})


def profile_on(banner, lines=(PRODUCT,), others=(), **context):
    calls = [call(text, implementation=banner.version, isa=banner.isa, **context) for text in lines]
    profile = traced(*calls, banner=banner)
    profile.banners.update(others)
    return profile


def found(rule, profile):
    return [finding for finding in advise(Stats(profile)) if finding.rule == rule]


@pytest.mark.parametrize(
    ("banner", "remedy"),
    [
        (openblas("Nehalem", chosen_by="OPENBLAS_CORETYPE=Nehalem"), "OPENBLAS_CORETYPE=Nehalem chose them: unset it"),
        (openblas("Prescott", chosen_by="OPENBLAS_CORETYPE=Zen"), "Start the program with OPENBLAS_CORETYPE=Haswell"),
        (openblas("Sandybridge"), "OPENBLAS_CORETYPE=Haswell"),
        (openblas("Katmai", "AVX"), "OPENBLAS_CORETYPE=Sandybridge"),
        (openblas("Prescott", "AVX-512"), "OPENBLAS_CORETYPE=SkylakeX"),
        (openblas("Barcelona", "AVX-512", "OpenBLAS 0.3.3"), "OPENBLAS_CORETYPE=Haswell"),
        (openblas("CORE2", has_other_kernels=False), "Use a build"),
        (Banner("BLIS 0.9.0", "generic", processor="NEON"), "Use a build"),
        (Banner("oneMKL 2025.3", "SSE4.2", processor="AVX2", chosen_by="MKL_ENABLE_INSTRUCTIONS=SSE4_2"), "unset it"),
    ],
)
def test_the_cure_for_old_kernels_fits_the_library_and_the_processor(banner, remedy):
    (finding,) = found("old-kernels", profile_on(banner))
    assert remedy in finding.remedy
    assert f"{banner.isa} kernels on a processor with {banner.processor}" in finding.evidence


@pytest.mark.parametrize(
    "banner",
    [
        openblas("Haswell", "AVX-512"),
        openblas("Zen"),
        openblas("Sandybridge", "AVX"),
        openblas("Nehalem", "SSE"),
        openblas("armv8", "NEON"),
        openblas("Prescott", processor=None),
        Banner("oneMKL 2025.3", processor="AVX2", chosen_by="MKL_ENABLE_INSTRUCTIONS=SSE4_2"),  # AMD's ignores that
    ],
)
def test_kernels_that_are_not_proven_old_are_no_finding(banner):
    assert not found("old-kernels", profile_on(banner))


def test_a_copy_of_the_same_version_that_did_no_work_is_neither_blamed_nor_named_as_the_worker():
    old, new = openblas("Barcelona", file="/pyscf/libopenblas.so"), openblas("Haswell", file="/numpy/libopenblas.so")
    assert not found("old-kernels", profile_on(new, others=[old]))
    profile = profile_on(old, others=[new])
    assert found("old-kernels", profile)[0].evidence.startswith("pyscf/libopenblas.so ran its Barcelona kernels")
    assert setting(Stats(profile)).startswith(f"{OPENBLAS} (Barcelona) + {OPENBLAS} (Haswell), up to")


def test_libraries_that_one_variable_misled_are_one_finding():
    first, second = (openblas("Nehalem", version=each, chosen_by="OPENBLAS_CORETYPE=Nehalem") for each in "AB")
    profile = profile_on(first, others=[second])
    profile.tallies += profile_on(second).tallies
    assert [finding.name for finding in found("old-kernels", profile)] == ["A + B"]


def test_a_log_proves_old_kernels_only_by_a_mode_that_ignores_the_processor():
    pinned = gemm(1000, time="100.00ms", state=STATE.replace("CNR:OFF", "CNR:COMPATIBLE"))
    assert "MKL_CBWR=COMPATIBLE" in found("old-kernels", ingest(BANNER, pinned))[0].remedy
    of_an_old_machine = ingest(pinned.replace("COMPATIBLE", "SSE4_2"))
    assert not found("old-kernels", of_an_old_machine)


@pytest.mark.parametrize(("rule", "banner"), [("old-kernels", openblas("Nehalem")), ("reference-blas", REFERENCE)])
def test_tiny_calls_vectors_and_tridiagonal_matrices_gain_nothing(rule, banner):
    tridiagonal = line("DGTSV(900000,1,@,@,@,@,900000,0)", "9.00ms")
    assert not found(rule, profile_on(banner, [gemm(8, time="900.00us"), dot(10**7, time="9.00ms"), tridiagonal]))


def test_at_stake_is_a_part_of_the_time_without_a_suspension():
    (finding,) = found("reference-blas", profile_on(REFERENCE, [PRODUCT] * 4 + [gemm(1000, time="3.00s")]))
    assert 250e6 < finding.time_ns < 500e6


@pytest.mark.parametrize(
    ("origin", "remedy"), [("conda", "libblas=*=*openblas"), ("update-alternatives", "apt"), (None, "-lopenblas")]
)
def test_the_cure_for_the_reference_fits_its_origin(origin, remedy):
    assert remedy in found("reference-blas", profile_on(REFERENCE._replace(chosen_by=origin)))[0].remedy


def test_the_reference_lapack_over_another_blas_is_no_finding():
    assert not found("reference-blas", profile_on(Banner("reference LAPACK", processor="AVX2"), others=[REFERENCE]))
