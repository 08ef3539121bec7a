"""Find the libraries that a profile's program used, by the file and the build that it records of each.

A profile may come from anyone, so it can only choose among the files that are installed, that the user has named, or
that bear this user's seal. No other file is opened.
"""

import glob
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from mkltrace.measure.installed import NAMES, InstalledLibrary, find, installed_files, with_lapack
from mkltrace.model.events import Banner
from mkltrace.model.profile import Profile
from mkltrace.routines.fft import FFTW
from mkltrace.routines.libraries import PYTHON_FFTS, library_in
from mkltrace.tracer.elf import ElfFile
from mkltrace.tracer.library_files import RecordedFile

KERNEL_VARIABLES = ("OPENBLAS_CORETYPE", "BLIS_ARCH_TYPE", "MKL_ENABLE_INSTRUCTIONS")
_KERNEL_SETTING = re.compile(rf"({'|'.join(KERNEL_VARIABLES)})=\w{{0,40}}", re.ASCII)
_MKL_LAYER = re.compile(r"libmkl_(intel|gf)_i?lp64\.")
_FFTW_MPI = re.compile(r"/libfftw3\w?_mpi")  # its transforms are not replayed
_MAX_LIBRARIES = 8  # merged profiles can name hundreds, and each would get workers


@dataclass
class OwnLibraries:
    blas: list[InstalledLibrary] = field(default_factory=list)  # the one with the most time first
    fftw: list[InstalledLibrary] = field(default_factory=list)
    # The rest is about those that were not found.
    warnings: list[str] = field(default_factory=list)
    stand_ins: list[InstalledLibrary] = field(default_factory=list)  # its file as it is now, or one of its kind
    misses_a_blas: bool = False


class _NotFound(Exception):
    """The message says why a recorded file cannot be used."""


def own_libraries(profile: Profile, named: Sequence[str] = ()) -> OwnLibraries:
    """Return the program's libraries that are on this machine. `named` has the values of --library."""
    own = OwnLibraries()
    known = [*map(os.path.abspath, filter(os.path.isfile, named)), *installed_files()]
    banners = _busiest_first(profile)
    for banner in banners[:_MAX_LIBRARIES]:
        try:
            library = _library_of(banner, known)
            (own.fftw if library.own_kind == FFTW else own.blas).append(library)
        except _NotFound as reason:
            own.warnings.append(f"the program's own {banner.version} was not found: {reason}")
            if library_in(banner.version) != FFTW:
                own.stand_ins += filter(None, [_stand_in_for(banner)])
                own.misses_a_blas = True
    if more := len(banners[_MAX_LIBRARIES:]):
        own.warnings.append(f"only the program's busiest libraries are measured, and not {more:,} more")
        own.misses_a_blas = True
    return own


def _busiest_first(profile: Profile) -> list[Banner]:
    """Return a banner for each library with traced calls. A BLAS and its LAPACK each have one, and count once."""
    times_ns: Counter[str | None] = Counter()
    for tally in profile.tallies:
        if tally.library not in PYTHON_FFTS:  # which are not replayed
            times_ns[tally.context.traced_library] += tally.time_ns
    used = [each for each in profile.banners if each.version in times_ns and not _FFTW_MPI.search(each.file or "")]
    by_file: dict[object, Banner] = {}
    for banner in sorted(used, key=lambda banner: (-times_ns[banner.version], str(banner))):
        key = (banner.file or banner.version, banner.build)
        if key not in by_file or banner.lapack_file:
            by_file[key] = banner
    return list(by_file.values())


def _library_of(banner: Banner, known: list[str]) -> InstalledLibrary:
    path = _same_build(RecordedFile(banner.file, banner.build, banner.seal), known)
    library = with_lapack(_loadable(path))
    if banner.lapack_file:
        lapack = _same_build(RecordedFile(banner.lapack_file, banner.lapack_build, banner.lapack_seal), known)
        library = InstalledLibrary((library.path, lapack))
    return library._replace(own_kind=library_in(banner.version), setting=_setting_of(banner))


def _same_build(recorded: RecordedFile, known: list[str]) -> str:
    """Return a file with the recorded build: the very one if it is sealed, or else a known one. Raises _NotFound."""
    if not (recorded.name and recorded.build):
        raise _NotFound("the profile does not record its file and build")
    is_sealed = recorded.is_sealed
    for path in [recorded.path, *known] if is_sealed else known:
        if ElfFile(path).build == recorded.build:
            return path
    if not os.path.isfile(recorded.path):
        raise _NotFound(f"{recorded.name} is not on this machine")
    if is_sealed or any(os.path.samefile(path, recorded.path) for path in known):
        raise _NotFound(f"{recorded.name} is another build by now")
    raise _NotFound(f"nothing shows that you have run {recorded.name}; if you trust that file, give it to --library")


def _loadable(path: str) -> str:
    """Return the file to load for this one. A layer of MKL cannot be loaded alone, but libmkl_rt loads them all."""
    folder, name = os.path.split(path)
    runtimes = glob.glob(os.path.join(glob.escape(folder), "libmkl_rt.so*")) if _MKL_LAYER.match(name) else []
    return min(runtimes, default=path)


def _setting_of(banner: Banner) -> str | None:
    return banner.chosen_by if _KERNEL_SETTING.fullmatch(banner.chosen_by or "") else None


def _stand_in_for(banner: Banner) -> InstalledLibrary | None:
    kind, recorded = library_in(banner.version), RecordedFile(banner.file, banner.build, banner.seal)
    if recorded.is_sealed:
        return with_lapack(_loadable(recorded.path))
    return find(kind) if kind in NAMES else None
