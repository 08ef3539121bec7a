"""The calls of one test: a capture that can be interrupted, and that leaves out what depends on the tests before."""

import builtins
import io
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from mkltrace.aggregate.merge import merge
from mkltrace.api import profiles as api
from mkltrace.api.arguments import KnownNames, MarkedRegions
from mkltrace.commands.capture import Captured, capturing
from mkltrace.errors import Error
from mkltrace.model.numpy_import import is_import_check
from mkltrace.model.profile import Profile
from mkltrace.model.tally import Tally
from mkltrace.reports.remarks import abridged
from mkltrace.tracer.diagnostics import CANNOT_CAPTURE, NO_LIBRARY
from mkltrace.tracer.frames import Project

_FIRST_IMPORT = "_find_and_load ("  # importlib's; a module that is run anew, as by `reload`, does not pass through it
_START_OF_A_TEST = "pytest_runtest_"  # pytest itself may run inside an import
_OFTEN_MOCKED = (builtins, io, os, os.path, Path, shutil, subprocess)
_REAL: dict[object, dict[str, object]] = {
    owner: {name: value for name, value in vars(owner).items() if callable(value)} for owner in _OFTEN_MOCKED
}


class Recorder:
    def __init__(self, project: Project) -> None:
        self.profile = Profile()  # up to the last stop
        self.has_library = False
        self.import_calls = 0
        self.regions = MarkedRegions()
        self._project = project
        self._capture: ExitStack | None = None

    @property
    def why_incomplete(self) -> str:
        """Why calls may have gone unseen, or nothing if none can have."""
        return abridged({blind_spot.text for blind_spot in self.profile.blind_spots})

    def start(self) -> None:
        if self._capture:
            return
        capture = ExitStack()
        try:
            with _without_mocks():
                capture.enter_context(capturing([self.regions.collect], self._add, self._project))
        except Error as error:
            self.profile.diagnostics.add(CANNOT_CAPTURE.of(reason=error))
        else:
            self._capture = capture

    def stop(self) -> None:
        capture, self._capture = self._capture, None
        if not capture:
            return
        try:
            with _without_mocks():
                capture.close()
        except (Error, OSError) as error:  # as when the test has removed the temporary folder
            self.profile.diagnostics.add(CANNOT_CAPTURE.of(reason=f"its calls could not be read: {error}"))

    @contextmanager
    def interrupted(self) -> Iterator[None]:
        was_running = self._capture is not None
        self.stop()
        try:
            yield
        finally:
            if was_running:
                self.start()

    def _add(self, captured: Captured) -> None:
        if not captured.has_library:  # then it has no calls either
            return
        without_imports = _without(captured.profile, _was_made_on_import)
        own = _without(without_imports, _is_seen_only_sometimes)
        self.has_library = True
        self.import_calls += captured.profile.total.calls - without_imports.total.calls
        self.profile = merge([self.profile, own])
        self.profile.sources = own.sources  # one source, however often it was interrupted


class LiveTrace(api.Profile):
    """The profile that the fixture gives. Each look at it shows the calls so far."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder

    @property
    def _model(self) -> Profile:
        recorder = self._recorder
        with recorder.interrupted():
            if recorder.why_incomplete or not recorder.has_library:
                raise Error(recorder.why_incomplete or NO_LIBRARY.of().message)
            self._known = KnownNames.of(recorder.profile, recorder.regions.names)
            return recorder.profile


def _without(profile: Profile, is_left_out: Callable[[Tally], bool]) -> Profile:
    own = [tally for tally in profile.tallies if not is_left_out(tally)]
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


def _was_made_on_import(tally: Tally) -> bool:
    """Return whether an import made these calls, as only the first test that imports a module would."""
    stack = tally.context.stack or ()
    if not any(".py:" in frame for frame in stack):  # a Python whose frames the tracer cannot read
        return is_import_check(tally.shape)
    innermost_first = reversed(stack)
    inside_the_test = takewhile(lambda frame: not frame.startswith(_START_OF_A_TEST), innermost_first)
    return any(frame.startswith(_FIRST_IMPORT) for frame in inside_the_test)


@contextmanager
def _without_mocks() -> Iterator[None]:
    """Lift a test's mocks of `open` and the like, as its calls are read from files before its fixtures end."""
    mocks = list(_mocks_in_place())
    for owner, name, _ in mocks:
        setattr(owner, name, _REAL[owner][name])
    try:
        yield
    finally:
        for owner, name, mock in mocks:
            setattr(owner, name, mock)


def _mocks_in_place() -> Iterator[tuple[object, str, object]]:
    for owner, real_values in _REAL.items():
        values = vars(owner)
        for name, real in real_values.items():
            if values.get(name, real) is not real:
                yield owner, name, values[name]
