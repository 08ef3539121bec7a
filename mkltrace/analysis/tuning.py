"""Choose the candidates that could matter to a program, from one traced run of it, and see what each really ran on."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from mkltrace.analysis.advice.environment import OLD_KERNELS, banners_of, core_types_for
from mkltrace.measure.installed import REFERENCE, InstalledLibrary
from mkltrace.measure.tune.lines import Setting
from mkltrace.model.events import UNOPTIMIZED, Banner
from mkltrace.model.profile import Profile
from mkltrace.model.tally import Group, contexts_of, group_by
from mkltrace.model.tuning import UsedLibrary
from mkltrace.routines.libraries import MKL, PYTHON_FFTS, library_in
from mkltrace.routines.thread_pools import has_work_for_threads

_CORE_TYPE, _OPENMP = "OPENBLAS_CORETYPE", "OMP_NUM_THREADS"
_THREAD_VARIABLES = {MKL: "MKL_NUM_THREADS", "openblas": "OPENBLAS_NUM_THREADS", "blis": "BLIS_NUM_THREADS"}
# These outrank those above, so an inherited one is emptied.
_OUTRANKING = {MKL: ["MKL_DOMAIN_NUM_THREADS"], "blis": [f"BLIS_{loop}_NT" for loop in ("JC", "PC", "IC", "JR", "IR")]}
_NO_SPINNING = {MKL: {"KMP_BLOCKTIME": "0"}, "openblas": {"OPENBLAS_THREAD_TIMEOUT": "4"}}
# One of these can stand in for another, as they return complex numbers alike. MKL does not.
_GFORTRAN_KINDS = {"openblas", "blis", REFERENCE}
_CANNOT_BE_PRELOADED = re.compile(r"[\s:$]")
# Advice takes AVX-512 for no sure gain over AVX2. Here that is measured.
_GENERATIONS, _NEWEST = OLD_KERNELS | {"haswell": 2, "zen": 2}, 3
_LEAST_SINGLE = 0.01  # of the work, in single precision; importing NumPy makes one such call
_MANY_CORES = 4  # from so many on, half of them are a candidate too


class Usage:
    """The BLAS and LAPACK libraries that a traced run used."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        tallies = [each for each in profile.tallies if each.shape.routine.is_blas_lapack_or_fft]
        self.calls = Group([each for each in tallies if each.library not in ("fftw", *PYTHON_FFTS)])

    @property
    def wall_percent(self) -> float:
        """The time of the calls over the wall time. Several ranks or threads can make it more than 100."""
        return 100 * self.calls.time_ns / max(sum(run.wall_ns for run in self.profile.runs), 1)

    @property
    def has_single_precision(self) -> bool:
        single = Group([tally for tally in self.calls.tallies if tally.shape.real_precision == "single"])
        return (single.flops or 0) > _LEAST_SINGLE * (self.calls.flops or 0)

    @cached_property
    def banners(self) -> list[Banner]:
        """One for each file, the busiest first."""
        found = [each for calls in self._by_release for each in banners_of(calls.tallies[0].context, self.profile)]
        return list({banner.file: banner for banner in found}.values())

    @cached_property
    def libraries(self) -> list[UsedLibrary]:
        """The busiest first."""
        libraries = []
        for calls in self._by_release:
            context = calls.tallies[0].context
            threads = max(tally.context.threads or 0 for tally in calls.tallies) or None
            share_percent = 100 * (calls.time_ns / max(self.calls.time_ns, 1))
            libraries.append(UsedLibrary(context.traced_library or "MKL", context.isa, threads, share_percent))
        return libraries

    @property
    def threads(self) -> int:
        return max((library.threads or 1 for library in self.libraries), default=1)

    @property
    def identity(self) -> object:
        """What is equal in two runs only if they had the same files, kernels and threads."""
        files = frozenset((banner.file, banner.isa) for banner in self.banners)
        contexts = contexts_of(self.calls.tallies)
        return files, frozenset((context.traced_library, context.threads) for context in contexts)

    def cores_of_a_rank(self, usable: int) -> int:
        """Return its share of the usable cores, or those to which the launcher has bound it."""
        ranks = len(self.profile.rank_time_ns)
        bound = min((banner.cores for banner in self.banners if banner.cores), default=usable)
        return max(min(bound, usable // max(ranks, 1)), 1)

    @cached_property
    def _by_release(self) -> list[Group]:
        groups = group_by(self.calls.tallies, lambda tally: (tally.context.traced_library, tally.context.isa))
        return sorted(groups.values(), key=lambda calls: -calls.time_ns)


class OtherLibrary(NamedTuple):
    """An installed library that the program does not use, with what it says of itself."""

    files: InstalledLibrary
    banner: Banner

    def has_run_all(self, usage: Usage) -> bool:
        """Return whether each call of that run went to it, or to the LAPACK on top of it."""
        files = set(map(os.path.realpath, self.files.paths))

        def is_ours(banner: Banner) -> bool:
            is_its_lapack = self.files.lapack_path and "LAPACK" in banner.version and banner.isa != UNOPTIMIZED
            return bool(is_its_lapack) or os.path.realpath(os.path.expanduser(banner.file or "")) in files

        return bool(usage.banners) and all(map(is_ours, usage.banners))


class Plan(NamedTuple):
    """A candidate that has not run yet."""

    release: str
    threads: int | None
    setting: Setting
    other: OtherLibrary | None = None  # to which it sends the calls
    fallback: Setting | None = None  # if LD_PRELOAD does not take all calls there
    stops_spinning: bool = False  # which no traced run can show

    def fallen_back(self) -> "Plan":
        return self._replace(setting=self.fallback or self.setting, fallback=None)


class Planner(NamedTuple):
    usage: Usage  # of the program as it is
    environment: Mapping[str, str]
    wanted_threads: Sequence[int]
    cores: int  # that are usable

    def own_plans(self) -> Iterator[Plan]:
        """Yield other kernels and threads for the program's own libraries, the most promising first."""
        release, threads = self.usage.libraries[0].release, self.usage.threads
        core_types = self._newer_core_types(self.usage.banners)
        newest = _on_the_first_of(core_types)
        threaded = [banner for banner in self.usage.banners if _has_threads(banner)]

        if threads in self._thread_counts() or not threaded:
            yield from (Plan(release, threads, Setting({_CORE_TYPE: each})) for each in core_types)
        for count in self._thread_counts() if threaded else ():
            if count != threads:
                yield Plan(release, count, self._with_threads(newest, threaded, count))
        if threads > 1 and threads in self._thread_counts():
            yield from self._pool_plans(newest, threaded)

    def other_plans(self, others: Sequence[OtherLibrary]) -> Iterator[Plan]:
        """Yield each library with the most promising thread count, and only then with the others."""
        for index, count in enumerate(self._thread_counts()):
            for other in others:
                if _has_threads(other.banner):
                    yield self._plan_for(other, count)
                elif not index:
                    yield self._plan_for(other, 1)

    def _newer_core_types(self, banners: list[Banner]) -> list[str]:
        """Return those that are newer for one of these, and suit every OpenBLAS that will read the variable."""
        readers = [each for each in [*banners, *self.usage.banners] if each.has_other_kernels]
        oldest = min((_generation_of(each.isa) for each in banners if each.has_other_kernels), default=_NEWEST)
        if not readers or readers[0].processor not in ("AVX", "AVX2", "AVX-512"):
            return []
        suitable = min(map(core_types_for, readers), key=len)
        return [each for each in suitable if _generation_of(each) > oldest]

    def _thread_counts(self) -> list[int]:
        """Return them with the program's own first, unless its library had no choice."""
        cores, present = self.usage.cores_of_a_rank(self.cores), self.usage.threads
        counts = set(self.wanted_threads)
        if not counts:
            counts = {1, present}
            if present > 1 or any(has_work_for_threads(tally.shape) for tally in self.usage.calls.tallies):
                counts |= {cores, cores // 2} if cores >= _MANY_CORES else {cores}
        first = min(present, cores) if any(map(_has_threads, self.usage.banners)) else cores
        return sorted(counts, key=lambda count: (count != first, count))

    def _pool_plans(self, base: Setting, threaded: list[Banner]) -> Iterator[Plan]:
        """Yield the cures for libraries that each have threads of their own. Those on OpenMP share theirs."""
        if len(threaded) < 2 or all(banner.threading != "pthreads" for banner in threaded):
            return
        busiest, *others = threaded
        is_order_known = busiest.version not in {banner.version for banner in others}  # calls do not tell the file
        for pool in others if is_order_known else threaded:
            is_shared = any(_thread_variable(each) == _thread_variable(pool) for each in threaded if each != pool)
            if is_shared or _thread_variable(pool) == _OPENMP:
                setting = base._replace(options=("--one-thread", os.path.basename(pool.file or "")))
            else:
                setting = self._with_threads(base, [pool], 1)
            yield Plan(pool.version, 1, setting)

        if any(tally.context.rival for tally in self.usage.calls.tallies):
            variables = dict(each for pool in threaded for each in _NO_SPINNING.get(_kind(pool), {}).items())
            if not variables.items() <= self.environment.items():
                yield Plan(busiest.version, self.usage.threads, base.with_variables(**variables), stops_spinning=True)

    def _plan_for(self, other: OtherLibrary, threads: int) -> Plan:
        processor = next((banner.processor for banner in self.usage.banners), None)
        banner = other.banner._replace(processor=processor, has_other_kernels=_kind(other.banner) == "openblas")
        base = _on_the_first_of(self._newer_core_types([banner]))
        base = self._with_threads(base, [banner], threads) if _has_threads(banner) else base
        # What stays with the program's library is to have as many threads, unless that means changing its own OpenMP.
        staying = [each for each in self.usage.banners if _has_threads(each) and _thread_variable(each) != _OPENMP]
        switched = self._with_threads(base, staying, threads)._replace(options=("--library", other.files.path))
        if not self._may_preload(other):
            return Plan(banner.version, threads, switched, other)
        files = ":".join(filter(None, [*other.files.paths, self.environment.get("LD_PRELOAD")]))
        return Plan(banner.version, threads, base.with_variables(LD_PRELOAD=files), other, fallback=switched)

    def _may_preload(self, other: OtherLibrary) -> bool:
        """Return whether it has the same names, integers and complex results as all that the program was linked to."""
        if any(map(_CANNOT_BE_PRELOADED.search, other.files.paths)) or not self.usage.profile.complete:
            return False
        banners = [other.banner, *self.usage.banners]
        if any(".libs/" in (banner.file or "") for banner in banners):  # a wheel's
            return False
        return all(_kind(banner) in _GFORTRAN_KINDS and banner.interface != "ilp64" for banner in banners)

    def _with_threads(self, base: Setting, banners: list[Banner], count: int) -> Setting:
        variables = {_thread_variable(banner): str(count) for banner in banners}
        outranking = [name for banner in banners for name in _OUTRANKING.get(_kind(banner), [])]
        return base.with_variables(**variables, **{name: "" for name in outranking if self.environment.get(name)})


def _generation_of(core_type: str | None) -> int:
    return _GENERATIONS.get((core_type or "").lower(), _NEWEST)


def _on_the_first_of(core_types: list[str]) -> Setting:
    return Setting({_CORE_TYPE: core_types[0]} if core_types else {})


def _kind(banner: Banner) -> str:
    return library_in(banner.version)


def _has_threads(banner: Banner) -> bool:
    return _kind(banner) != REFERENCE and banner.threading != "sequential" and "LAPACK" not in banner.version


def _thread_variable(banner: Banner) -> str:
    """Return the one that leaves the program's own OpenMP alone, if the library obeys any such."""
    if _kind(banner) == "openblas" and banner.threading == "openmp":
        return _OPENMP
    return _THREAD_VARIABLES.get(_kind(banner), _OPENMP)
