"""mkltrace run --trace none. It stands in front of programs that are to be fast, so it can start without click."""

import os
from collections.abc import Sequence

from mkltrace.cli.messages import FINE, TROUBLE, warn
from mkltrace.commands.switch import choose_switches, run_switched
from mkltrace.model.diagnostics import Severity, messages
from mkltrace.tracer.diagnostics import NOT_SWITCHED
from mkltrace.tracer.folder import Switches
from mkltrace.tracer.rank_variables import rank_in
from mkltrace.tracer.variables import TRACE_NONE


def only_switch(command: Sequence[str], switches: Switches, is_strict: bool) -> int:
    exit_code, diagnostics = run_switched(command, switches, rank_in(os.environ))
    for message in messages(diagnostics, Severity.WARNING):
        warn(message)
    return TROUBLE if exit_code == FINE and is_strict and NOT_SWITCHED.is_among(diagnostics) else exit_code


def run_if_plain(words: list[str]) -> int | None:
    """Return the exit code, or None unless the words after `run` are just such as `tune` prints."""
    end = words.index("--") if "--" in words else len(words)
    options, command = words[:end], words[end + 1 :]
    values: dict[str, list[str]] = {"--trace": [], "--library": [], "--one-thread": []}
    if not command or len(options) % 2 or not set(options[::2]) <= values.keys():
        return None
    for name, value in zip(options[::2], options[1::2]):
        values[name].append(value)
    traces, libraries, one_thread_files = values.values()
    if traces != [TRACE_NONE] or not (libraries or one_thread_files):
        return None
    return only_switch(command, choose_switches(libraries[-1] if libraries else None, one_thread_files), False)
