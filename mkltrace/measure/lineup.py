"""Which libraries a replay loads, and which of its candidates stand for the program as it ran."""

import os
from collections.abc import Sequence

from mkltrace.measure.candidate import Candidate
from mkltrace.measure.installed import (
    FFTW_LETTERS,
    NAMES,
    InstalledLibrary,
    choose_libraries,
    distinct,
    find,
    find_fftw,
)
from mkltrace.measure.own_libraries import own_libraries
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Shape
from mkltrace.model.tally import group_by
from mkltrace.routines.fft import FFT_COMPUTE, FFTW, PLANNER
from mkltrace.routines.libraries import MKL, PYTHON_FFTS, UNKNOWN_LIBRARY


class Lineup:
    def __init__(self, profile: Profile, wanted: Sequence[str]) -> None:
        """Look for the program's libraries, and for those that --library names. Raises Error if such is missing."""
        self._profile = profile
        self._own = own_libraries(profile, wanted)
        self.warnings = self._own.warnings
        self.named = choose_libraries(wanted, self._own.blas + self._own.fftw) if wanted else []
        self._named_blas = [library for library in self.named if not library.fftw_precision]
        tallies = (tally for tally in profile.tallies if tally.shape.routine.is_blas_lapack_or_fft)
        self._calls_by_kind = group_by(tallies, lambda tally: tally.library)

    @property
    def _busiest_kind(self) -> str:
        """The BLAS that took most of the time, as `Tally.library` names it."""
        kinds = self._calls_by_kind.keys() - {FFTW, *PYTHON_FFTS}
        return max(sorted(kinds), key=lambda kind: self._calls_by_kind[kind].time_ns, default=MKL)

    def for_replay(self, shapes: Sequence[Shape]) -> list[InstalledLibrary]:
        """Return the libraries to compare, the program's own first."""
        if all(shape.arg(PLANNER) for shape in shapes):
            return self._fftw_for(shapes)
        blas = sorted(self._named_blas, key=lambda library: not library.own_kind) or self._default_blas()
        return blas + self._fftw_for(shapes)

    def for_trials(self, shapes: Sequence[Shape]) -> list[InstalledLibrary]:
        """Return the libraries to check advice on, the best first. The rest are for FFTs, or if it fails to load."""
        if all(shape.arg(PLANNER) for shape in shapes):
            return self._fftw_for(shapes)
        own = (self._own.blas + self._own.stand_ins)[:1]
        blas = self._named_blas or own + self._libraries_of(self._busiest_kind)[-1:] or choose_libraries([])[:1]
        has_ffts_of_mkl = any(shape.name == FFT_COMPUTE and not shape.arg(PLANNER) for shape in shapes)
        mkl = self._libraries_of(MKL)[:1] if has_ffts_of_mkl else []
        return distinct(blas + mkl) + self._fftw_for(shapes)

    def is_own(self, candidate: Candidate) -> bool:
        """Return whether it is the program's very library. MKL's log names no file, but a release has one build."""
        logged = {banner.version for banner in self._profile.banners if not banner.file}
        return bool(candidate.library.own_kind) or (candidate.kind == MKL and candidate.banner.version in logged)

    def is_of_a_logged_kind(self, candidate: Candidate) -> bool:
        return bool(candidate.library.own_kind) or candidate.kind in (self._busiest_kind, FFTW)

    def runs_as_the_program(self, candidate: Candidate) -> bool:
        """Return whether it is the program's library, with its threads and in its mode of reproducibility."""
        calls = self._calls_by_kind.get(candidate.library.own_kind or candidate.kind)
        contexts = [tally.context for tally in calls.tallies] if calls else []
        threads = max((context.threads or 0 for context in contexts), default=0)
        modes = {context.cnr for context in contexts} - {None, os.environ.get("MKL_CBWR", "OFF")}
        return self.is_own(candidate) and candidate.granted_threads == threads and not modes

    def as_is(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Return those that together stand for the program as it ran. There are none if one of its BLAS is missing."""
        found = list(filter(self.runs_as_the_program, candidates))
        is_whole = {candidate.library for candidate in found}.issuperset(self._own.blas) and not self._own.misses_a_blas
        return found if is_whole else []

    def _default_blas(self) -> list[InstalledLibrary]:
        """Return the program's own, each also without a setting that it alone had, and then the installed ones."""
        # An application's library with a few routines of its own would have all the others left out.
        own = [
            each for each in self._own.blas if each.own_kind != UNKNOWN_LIBRARY or each.own_kind == self._busiest_kind
        ]
        settings = {f"{name}={value}" for name, value in os.environ.items()}
        unset = [InstalledLibrary(each.paths) for each in own if each.setting and each.setting not in settings]
        return choose_libraries([], own + self._own.stand_ins) + unset

    def _libraries_of(self, kind: str) -> list[InstalledLibrary]:
        """Return the program's own of that kind, and then the installed one."""
        installed = find(kind) if kind in NAMES else None
        return [library for library in self._own.blas if library.own_kind == kind] + ([installed] if installed else [])

    def _fftw_for(self, shapes: Sequence[Shape]) -> list[InstalledLibrary]:
        """Return FFTW in each precision that it ran: the program's own and any that is named, or else the system's."""
        precisions = {shape.arg("precision") for shape in shapes if shape.arg(PLANNER)}
        libraries: list[InstalledLibrary] = []
        for precision in filter(precisions.__contains__, FFTW_LETTERS):
            known = [each for each in self._own.fftw + self.named if each.fftw_precision == precision]
            libraries += dict.fromkeys(known) or filter(None, [find_fftw(precision)])
        return libraries
