"""Rules about the library that a program was given."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from mkltrace.analysis.advice.finding import Finding, undisturbed_ns
from mkltrace.analysis.stats import Stats
from mkltrace.model.events import UNOPTIMIZED, Banner
from mkltrace.model.profile import Profile
from mkltrace.model.sections import BLAS2, BLAS3, LAPACK
from mkltrace.model.shape import Context, Shape
from mkltrace.model.tally import Group
from mkltrace.routines.thread_pools import is_dense

# Each generation about doubles the rate of a product. AVX-512 gains little over AVX2 on many processors, and Arm's
# SVE nothing sure over NEON, so neither is one. AMD's Bulldozer kernels have FMA, and are as fast as those for AVX2.
_GENERATIONS = {"SSE": 0, "AVX": 1, "NEON": 1, "AVX2": 2, "AVX-512": 2}
_SSE_KERNELS = """
    katmai coppermine northwood prescott banias atom core2 penryn dunnington nehalem athlon opteron opteron_sse3
    barcelona nano bobcat generic sse2 sse3 ssse3 sse4.1 sse4.2 sse4_2 compatible
"""
OLD_KERNELS = dict.fromkeys(_SSE_KERNELS.split(), 0) | {"sandybridge": 1, "avx": 1}  # of OpenBLAS, BLIS and MKL
_FOR_ANY_PROCESSOR = ("COMPATIBLE", "SSE2")  # MKL's modes of reproducibility that have no newer instruction
_FIRST_SOUND_SKYLAKEX = [0, 3, 8]  # earlier releases of OpenBLAS lack those kernels, or have wrong ones

_LEAST_FLOPS = 10_000  # on less, an optimized library is no faster
_LEAST_FLOPS_PER_BYTE = 2  # with fewer, a call waits for memory whatever its kernels


class _Savings(NamedTuple):
    """The shares of a call's time that a cure saved where we measured it."""

    blocked: float  # products, and the factorizations that are made of them
    iterative: float  # eigenvalues and singular values
    memory_bound: float


_NEWER_KERNELS = _Savings(blocked=0.4, iterative=0.15, memory_bound=0)
_AN_OPTIMIZED_BLAS = _Savings(blocked=0.8, iterative=0.5, memory_bound=0.5)


def old_kernels(stats: Stats) -> Iterator[Finding]:
    """Find the libraries that ran code for an older processor. Those that one variable has misled are one finding."""
    by_cause: dict[object, dict[Context, Banner]] = {}
    for context in stats.contexts:
        if banner := _banner_if_old(context, stats.profile):
            by_cause.setdefault(banner.chosen_by or banner, {})[context] = banner
    for banners in by_cause.values():
        yield from _finding(banners, _NEWER_KERNELS, stats)


def reference_blas(stats: Stats) -> Iterator[Finding]:
    """Find the work of the reference BLAS, with that of a LAPACK which calls it."""
    contexts = [context for context in stats.contexts if context.isa == UNOPTIMIZED]
    banners = {context: banner for context in contexts for banner in banners_of(context, stats.profile)}
    if banners:
        yield from _finding(banners, _AN_OPTIMIZED_BLAS, stats)


def banners_of(context: Context, profile: Profile) -> list[Banner]:
    """Return those of the libraries that may have run such a call. A traced program can load several."""
    if not context.traced_library:
        return list(profile.banners)
    banners = [banner for banner in profile.banners if banner.version == context.traced_library]
    return [banner for banner in banners if context.isa in (None, banner.isa)]


def core_types_for(banner: Banner) -> list[str]:
    """Return the values of OPENBLAS_CORETYPE that suit the processor of this OpenBLAS, the newest first."""
    release = [int(number) for number in re.findall(r"\d{1,9}", banner.version)]
    if banner.processor == "AVX-512" and release >= _FIRST_SOUND_SKYLAKEX:
        return ["SkylakeX", "Haswell"]
    return ["Sandybridge" if banner.processor == "AVX" else "Haswell"]


def _banner_if_old(context: Context, profile: Profile) -> Banner | None:
    """Return that of the call's library, if its kernels are proven to be older than each processor that it ran on."""
    mode = (context.cnr or "").partition(",")[0]
    is_for_any_processor = mode in _FOR_ANY_PROCESSOR
    generation = OLD_KERNELS.get((mode if is_for_any_processor else context.isa or "").lower())
    if generation is None or not context.is_on_a_cpu:
        return None
    banners = [banner for banner in banners_of(context, profile) if banner.processor and context.traced_library]
    if not all(generation < _GENERATIONS.get(banner.processor or "", 0) for banner in banners):
        return None
    banner = min(banners, key=str, default=Banner("MKL") if is_for_any_processor else None)  # a log has no processor
    if banner and mode.lower() in OLD_KERNELS:
        return banner._replace(isa="SSE2" if is_for_any_processor else banner.isa, chosen_by=f"MKL_CBWR={context.cnr}")
    return banner


def _finding(banners: dict[Context, Banner], savings: _Savings, stats: Stats) -> Iterator[Finding]:
    """Yield one about the calls of these contexts that would gain. The evidence is the costliest library's banner."""
    gaining = []
    saved_ns: Counter[Banner] = Counter()
    for tally in stats.rates.measurable(stats.in_contexts(stats.profile.tallies, banners.keys())):
        if share := _saved_share(tally.shape, savings):
            gaining.append(tally)
            saved_ns[banners[tally.context]] += round(share * undisturbed_ns(Group([tally])))
    for costliest, _ in saved_ns.most_common(1):
        name = " + ".join(sorted({banner.version for banner in saved_ns}))
        yield Finding(name, saved_ns.total(), Group(gaining), evidence=(costliest,))


def _saved_share(shape: Shape, savings: _Savings) -> float:
    flops = shape.flops or 0
    if flops < _LEAST_FLOPS or shape.routine.family not in (BLAS2, BLAS3, LAPACK) or not is_dense(shape):
        return 0
    if flops < _LEAST_FLOPS_PER_BYTE * (shape.operand_bytes or 0) or shape.routine.family == BLAS2:
        return savings.memory_bound
    return savings.iterative if shape.flops_nominal else savings.blocked
