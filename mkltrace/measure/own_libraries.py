"""Find the libraries that a profile's program used, by the file and the build that it records of each."""

import os
from collections import Counter
from typing import NamedTuple

from mkltrace.measure.installed import InstalledLibrary, installed_files, with_lapack
from mkltrace.model.events import Banner
from mkltrace.model.profile import Profile
from mkltrace.routines.libraries import library_in
from mkltrace.tracer.library_files import build_of, seal_of


class OwnLibraries(NamedTuple):
    blas: list[InstalledLibrary]  # the one with the most time first
    warnings: list[str]  # about those that were not found


def own_libraries(profile: Profile) -> OwnLibraries:
    """Return the program's libraries that are on this machine. A log of MKL's and an old profile name no files."""
    own = OwnLibraries([], [])
    for banner in _busiest_first(profile):
        if path := _same_build(banner):
            own.blas.append(with_lapack(path)._replace(own_kind=library_in(banner.version)))
        else:
            own.warnings.append(f"the program's {banner.version} is not measured: {banner.file} {_why_not(banner)}")
    return own


def _busiest_first(profile: Profile) -> list[Banner]:
    times_ns: Counter[str | None] = Counter()
    for tally in profile.tallies:
        times_ns[tally.context.traced_library] += tally.time_ns
    banners = [each for each in profile.banners if each.file and library_in(each.version) != "fftw"]
    return sorted(banners, key=lambda banner: (-times_ns[banner.version], str(banner)))


def _same_build(banner: Banner) -> str | None:
    """Return a file with the banner's build: the one that it names if that is sealed, or else an installed one."""
    paths = [_path_of(banner)] if _is_sealed(banner) else []
    return next((path for path in paths + installed_files() if banner.build and build_of(path) == banner.build), None)


def _why_not(banner: Banner) -> str:
    if not os.path.isfile(_path_of(banner)):
        return "is not on this machine"
    if banner.build and build_of(_path_of(banner)) != banner.build:
        return "is another build by now"
    return "is named by a profile that you did not record, and so is loaded only if you give it to --library"


def _is_sealed(banner: Banner) -> bool:
    return bool(banner.seal) and banner.seal == seal_of(_path_of(banner))


def _path_of(banner: Banner) -> str:
    return os.path.expanduser(banner.file or "")
