"""What `replay` and `advise --replay` share: their options, the progress bar, and Ctrl-C."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from mkltrace.cli.command import POSITIVE_DURATION, OptionGroup, Parsed, option
from mkltrace.cli.console import stopping_on_interrupt
from mkltrace.model.options import DEFAULT_BUDGET_NS, MAX_THREADS, ReplayControls, ReplayOptions

BUDGET_HELP = f"About how long to measure at most.  [default: {DEFAULT_BUDGET_NS // 10**9}s]"


def _parse_threads(text: str) -> tuple[int, ...]:
    is_a_list = re.fullmatch(r"[0-9]{1,9}(,[0-9]{1,9})*", text)
    counts = tuple(map(int, text.split(","))) if is_a_list else ()
    if not counts or not all(1 <= count <= MAX_THREADS for count in counts):
        raise ValueError(f"{text!r} is not a list of thread counts such as 1,2,4")
    return counts


def _build(libraries: tuple[str, ...], threads: tuple[tuple[int, ...], ...], budget_ns: int) -> ReplayOptions:
    return ReplayOptions(libraries, sorted({count for counts in threads for count in counts}), budget_ns)


_OPTIONS = [
    option(
        "--library",
        "libraries",
        multiple=True,
        metavar="NAME|PATH",
        help="mkl, openblas, blis, reference, or a shared library. Repeat it to compare.  [default: those installed]",
    ),
    option(
        "--threads",
        type=Parsed("N,...", _parse_threads),
        multiple=True,
        help="The thread counts to try.  [default: 1, the log's, and all cores]",
    ),
    option(
        "--budget",
        "budget_ns",
        type=POSITIVE_DURATION,
        default=DEFAULT_BUDGET_NS,
        help=BUDGET_HELP,
    ),
]
REPLAY = OptionGroup("Replay", "replay_options", _build, _OPTIONS)


@contextmanager
def watching_a_replay() -> Iterator[ReplayControls]:
    """Show progress. The first Ctrl-C ends the measuring, so that what was measured is reported."""
    with stopping_on_interrupt() as stop:
        if not (sys.stderr and sys.stderr.isatty()):
            yield ReplayControls(stop)
            return
        from tqdm import tqdm  # noqa: PLC0415 - as in console.py

        with tqdm(total=1, desc="Replaying", bar_format="{l_bar}{bar}| {elapsed}", leave=False) as bar:
            yield ReplayControls(stop, lambda share: bar.update(share - bar.n))
