"""Warn where this machine is busy, or of another kind than the one that made the log."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from mkltrace.cores import allowed_cores, usable_cores
from mkltrace.model.events import Banner
from mkltrace.model.profile import Profile
from mkltrace.units import plural

_NOT_INTEL = "not Intel's"
_BUSY_SHARE = 0.2  # of the allowed cores
_LEAST_SPAN_S = 0.3  # the kernel counts in steps of 10 ms


def logged_threads(profile: Profile) -> int | None:
    return max((context.threads for context in profile.contexts if context.threads), default=None)


class LoadMeter:
    """Measures the load of other programs. Ask it after the workers have ended: only then is their time ours."""

    def __init__(self) -> None:
        self._start_s, self._others_s = time.monotonic(), _time_of_others_s()

    def warnings(self) -> Iterator[str]:
        span_s = time.monotonic() - self._start_s
        share = (_time_of_others_s() - self._others_s) / (span_s * len(allowed_cores()))
        if span_s >= _LEAST_SPAN_S and share >= _BUSY_SHARE:
            yield (
                f"this machine is busy: other programs took {min(share, 1):.0%} of its cores meanwhile, "
                "which slows the calls, and those with threads most"
            )


def _time_of_others_s() -> float:
    """Return the CPU time that other programs have had on our cores, and other guests of a hypervisor."""
    by_core = psutil.cpu_times(percpu=True)
    cores = [by_core[core] for core in allowed_cores() if core < len(by_core)]
    busy_s = sum(core.user + core.nice + core.system + getattr(core, "steal", 0) for core in cores)
    ours = os.times()
    return float(busy_s - (ours.user + ours.system + ours.children_user + ours.children_system))


def differences_from(profile: Profile, our_banners: Sequence[Banner]) -> Iterator[str]:
    """Yield a warning for each way in which this machine differs from the log's."""
    kinds = {kind for banner in profile.banners if (kind := _other_kind(banner, our_banners))}
    for theirs, ours in sorted(kinds):
        yield f"the log is from another kind of machine ({theirs}; here {ours}): replay there to decide for it"
    threads, cores = logged_threads(profile) or 0, usable_cores()
    if threads > cores:
        yield f"the log's calls had up to {threads} threads, and this machine has {plural(cores, 'core')}"


def _other_kind(logged: Banner, our_banners: Sequence[Banner]) -> tuple[str, str] | None:
    """Return the log's processor and ours, if they are known to differ."""
    theirs: str | None
    if "MKL" in logged.version and logged.threading:  # only a whole banner of MKL's own log tells
        theirs, ours = logged.isa or _NOT_INTEL, _processor_as_mkl_names_it()
    else:  # OpenBLAS names the processor in its own way, which changes with its version
        theirs, ours = logged.isa, next((each.isa for each in our_banners if each.version == logged.version), None)
    return (theirs, ours) if theirs and ours and theirs != ours else None


def _processor_as_mkl_names_it() -> str | None:
    words: set[str] = set()
    with suppress(OSError):
        words = set(Path("/proc/cpuinfo").read_text().partition("\n\n")[0].split())
    if "GenuineIntel" not in words:
        return _NOT_INTEL if words else None
    names = {"amx_tile": "AVX-512 + AMX", "avx512f": "AVX-512", "avx2": "AVX2", "avx": "AVX"}
    return next((name for flag, name in names.items() if flag in words), None)
