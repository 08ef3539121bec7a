"""mkltrace run --trace none: switch the library, and record nothing."""

import os
from collections.abc import Sequence

from mkltrace.cli.messages import FINE, TROUBLE, warn
from mkltrace.commands.switch import run_switched
from mkltrace.model.diagnostics import Severity, messages
from mkltrace.tracer.diagnostics import NOT_SWITCHED
from mkltrace.tracer.folder import Switches
from mkltrace.tracer.rank_variables import rank_in


def only_switch(command: Sequence[str], switches: Switches, is_strict: bool) -> int:
    exit_code, diagnostics = run_switched(command, switches, rank_in(os.environ))
    for message in messages(diagnostics, Severity.WARNING):
        warn(message)
    return TROUBLE if exit_code == FINE and is_strict and NOT_SWITCHED.is_among(diagnostics) else exit_code
