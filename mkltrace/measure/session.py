"""Start the candidates, and end them again."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from threading import Event

from mkltrace.errors import Error
from mkltrace.measure.candidate import Candidate, Interrupted
from mkltrace.measure.installed import Installed
from mkltrace.measure.machine import LoadMeter, differences_from, usable_cores
from mkltrace.measure.timing import has_native_loop
from mkltrace.model.profile import Profile
from mkltrace.units import plural


@dataclass
class Session:
    candidates: list[Candidate]
    # These are whole only once it has ended.
    warnings: list[str]  # what casts doubt on the times
    was_busy: bool = False


@contextmanager
def started(
    libraries: Sequence[Installed], threads: Sequence[int], profile: Profile, stop: Event, all_needed: bool
) -> Iterator[Session]:
    load = LoadMeter()
    warnings: list[str] = []
    with ExitStack() as workers:
        waiting = [
            workers.enter_context(closing(Candidate(each, count, stop))) for each in libraries for count in threads
        ]
        session = Session(list(_those_that_load(waiting, warnings, all_needed)), warnings)
        if not session.candidates:
            raise Error(warnings[0])
        yield session

    load_warnings = list(load.warnings())
    session.was_busy = bool(load_warnings)
    warnings += load_warnings
    warnings += differences_from(profile, [candidate.banner for candidate in session.candidates])
    for each in session.candidates:
        if each.granted_threads < each.threads:
            warnings.append(f"{each.banner.version} takes only {each.granted_threads} of {each.threads} threads here")
    if max(threads) > (cores := len(usable_cores())):
        warnings.append(f"{max(threads)} threads are too many for this machine's {plural(cores, 'core')}")
    if not has_native_loop():
        warnings.append("mkltrace was installed without a C compiler, so each time includes about 1 us of Python")


def _those_that_load(candidates: list[Candidate], warnings: list[str], all_needed: bool) -> Iterator[Candidate]:
    for candidate in candidates:
        try:
            candidate.greet()
        except Interrupted:
            raise KeyboardInterrupt from None
        except Error as error:
            if all_needed:
                raise
            if str(error) not in warnings:
                warnings.append(str(error))
        else:
            yield candidate
