"""The calls of one test or fixture: a capture that can be interrupted, and that sets the calls of imports apart."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import takewhile

from mkltrace.aggregate.merge import merge
from mkltrace.analysis.diff.blind_spots import accepting
from mkltrace.api import profiles as api
from mkltrace.api.arguments import KnownNames, MarkedRegions
from mkltrace.commands.capture import Captured, capturing
from mkltrace.errors import Error
from mkltrace.model.numpy_import import is_import_check
from mkltrace.model.profile import Profile
from mkltrace.model.tally import Tally
from mkltrace.patterns import regex
from mkltrace.pytest_plugin.mocks import without_mocks
from mkltrace.reports.diff.notes import codes_of
from mkltrace.reports.remarks import abridged
from mkltrace.tracer.diagnostics import CANNOT_CAPTURE, NO_LIBRARY
from mkltrace.tracer.frames import Project

_FIRST_IMPORT = "_find_and_load ("  # importlib's; a module that is run anew, as by `reload`, does not pass through it
_HOOK = "pytest_"  # pytest itself may run inside an import
_MODULE = regex(r"(?s) <module> [ ] \( (?P<file> .* ) : \d+ \)")
_UNKNOWN_MODULE = "(unknown)"


class Recorder:
    def __init__(self, project: Project, is_on: bool = True) -> None:
        """One that is not on only keeps the calls from another."""
        self.profile = Profile()  # up to the last stop
        self.imports: list[tuple[str, Profile]] = []  # a module's file and its calls, for each process that imported it
        self.has_library = False
        self.import_calls = 0
        self.regions = MarkedRegions()
        self._project = project
        self.is_on = is_on
        self._capture: ExitStack | None = None
        self._pid = os.getpid()

    def start(self) -> None:
        if self._capture or not self.is_on:
            return
        capture = ExitStack()
        try:
            capture.enter_context(capturing([self.regions.collect], self._add, self._project))
        except (Error, OSError) as error:
            self.profile.diagnostics.add(CANNOT_CAPTURE.of(reason=error))
        else:
            self._capture, self._pid = capture, os.getpid()

    def stop(self) -> None:
        if not self._capture or self._pid != os.getpid():  # pytest-forked runs the hooks of a test in a child
            return
        capture, self._capture = self._capture, None
        try:
            capture.close()
        except (Error, OSError) as error:  # as when the test has removed the temporary folder
            self.profile.diagnostics.add(CANNOT_CAPTURE.of(reason=f"its calls could not be read: {error}"))

    @contextmanager
    def interrupted(self) -> Iterator[None]:
        was_running = self._capture is not None
        with without_mocks():
            self.stop()
            try:
                yield
            finally:
                if was_running:
                    self.start()

    def _add(self, captured: Captured) -> None:
        if not captured.has_library:  # then it has no calls either
            return
        own: list[Tally] = []
        by_import = defaultdict(list)
        for tally in captured.profile.tallies:
            if file := _imported_file(tally):
                self.import_calls += tally.calls
                if not (is_import_check(tally.shape) or _is_seen_only_sometimes(tally)):
                    by_import[file, tally.context.process].append(tally)
            elif not _is_seen_only_sometimes(tally):
                own.append(tally)

        for (file, _), tallies in by_import.items():
            self.imports.append((file, replace(_with_only(captured.profile, tallies), diagnostics=set())))
        self.has_library = True
        self.profile = merge([self.profile, _with_only(captured.profile, own)])
        self.profile.sources = captured.profile.sources  # one source, however often it was interrupted


class Recorders:
    """Nested recorders, of which only the innermost runs, so that each call is in exactly one."""

    def __init__(self) -> None:
        self._nested: list[Recorder] = []

    def enter(self, recorder: Recorder) -> None:
        self._change_to([*self._nested, recorder])

    def leave(self, recorder: Recorder) -> None:
        self._change_to([each for each in self._nested if each is not recorder])

    def stop(self) -> None:
        self._change_to([])

    def _change_to(self, nested: list[Recorder]) -> None:
        before, after, self._nested = self._nested[-1:], nested[-1:], nested
        if before != after and any(recorder.is_on for recorder in before + after):
            with without_mocks():
                for recorder in before:
                    recorder.stop()
                for recorder in after:
                    recorder.start()


class LiveTrace(api.Profile):
    """The profile that the fixture gives. Each look at it shows the calls so far."""

    def __init__(self, recorder: Recorder, accepted: Collection[str]) -> None:
        super().__init__()
        self._recorder = recorder
        self._accepted = accepted

    @property
    def _model(self) -> Profile:
        recorder = self._recorder
        with recorder.interrupted():
            if reason := why_incomplete(recorder.profile, self._accepted):
                raise Error(reason)
            check_has_library(recorder, self._accepted)
            self._known = KnownNames.of(recorder.profile, recorder.regions.names)
            return recorder.profile


def why_incomplete(profile: Profile, accepted: Collection[str]) -> str:
    """Return why calls may have gone unseen, or nothing if none can have but those that the user accepted."""
    blind_spots = accepting(profile, accepted).blind_spots
    if not blind_spots:
        return ""
    reasons = abridged({blind_spot.text for blind_spot in blind_spots})
    return f"{reasons} (or give --mkltrace-accept={codes_of(blind_spots)})"


def check_has_library(recorder: Recorder, accepted: Collection[str]) -> None:
    if not (recorder.has_library or NO_LIBRARY.code in accepted):
        raise Error(NO_LIBRARY.of().message)


def _with_only(profile: Profile, own: list[Tally]) -> Profile:
    if len(own) == len(profile.tallies):
        return profile
    kinds = {(tally.shape, tally.context) for tally in own}
    places = {(shape, context.site) for shape, context in kinds}
    return replace(
        profile,
        tallies=own,
        first_calls={kind: first for kind, first in profile.first_calls.items() if kind in kinds},
        slowest=[call for call in profile.slowest if (call.shape, call.site) in places],
    )


def _is_seen_only_sometimes(tally: Tally) -> bool:
    """Return whether it is ILAENV, which computes nothing, and which only a static MKL's log has."""
    return tally.shape.name == "ILAENV"


def _imported_file(tally: Tally) -> str | None:
    """Return the module whose import made these calls. They are no test's, as only the first to import it has them."""
    stack = tally.context.stack or ()
    if not any(".py:" in frame for frame in stack):  # a Python whose frames the tracer cannot read
        return _UNKNOWN_MODULE if is_import_check(tally.shape) else None
    innermost_first = list(takewhile(lambda frame: not frame.startswith(_HOOK), reversed(stack)))
    inside = list(takewhile(lambda frame: not frame.startswith(_FIRST_IMPORT), innermost_first))
    if len(inside) == len(innermost_first):
        return None
    return next((module["file"] for frame in reversed(inside) if (module := _MODULE.fullmatch(frame))), _UNKNOWN_MODULE)
