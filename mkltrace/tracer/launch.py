"""Start a program with the tracer preloaded."""

import os
import time
from collections.abc import Sequence
from functools import cached_property
from threading import Thread

from mkltrace.launch.child import GRACE_NS, Child
from mkltrace.launch.destination import OUTPUT_FILE
from mkltrace.launch.route import route_for_tracer
from mkltrace.model.profile import Run
from mkltrace.tracer.folder import Extras, Folder

_PAUSE_S = 0.05  # between two readings. A thread can record about a million calls before it has to wait for us.


class TracedProgram:
    """Starts at once."""

    def __init__(self, command: Sequence[str], rank: int | None, folder: Folder, extras: Extras) -> None:
        self.command = command
        self.rank = rank
        self.folder = folder
        self.logs_mkl = Extras.MKL_LOG in extras
        self.epoch_folder = folder.start_epoch(extras)

        route = route_for_tracer(command, has_phases=Extras.EVERY_LINE in extras)
        variables = route.variables | folder.variables({**os.environ, **route.variables})
        if self.logs_mkl:  # the tracer copies each line as MKL writes it
            variables |= {"MKL_VERBOSE": "2" if os.environ.get("MKL_VERBOSE") == "2" else "1", OUTPUT_FILE: os.devnull}
        self.child = Child(command, libraries=[], route=route._replace(variables=variables))
        # In a thread, so that the program never waits to print while we look up source lines.
        self._output = Thread(target=self._pass_output_on, daemon=True)
        self._output.start()

    @cached_property
    def run(self) -> Run:
        """Waits for the exit."""
        return self.child.wait(self.rank)

    def is_at_work(self) -> bool:
        """Pauses, unless it ends meanwhile. Its output may end before it does, or after."""
        has_exited = self.child.watcher.has_exited.wait(_PAUSE_S)
        if has_exited:
            self._output.join(_PAUSE_S)
        return not has_exited or self._output.is_alive()

    def is_in_grace(self) -> bool:
        """After the exit. Pauses."""
        time.sleep(_PAUSE_S)
        return time.monotonic_ns() - self.child.watcher.end_ns < GRACE_NS

    def _pass_output_on(self) -> None:
        for _ in self.child.output():  # the tracer has taken the markers already
            pass
