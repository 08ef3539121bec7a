"""The words of the rules about threads, processes and ranks."""

from collections.abc import Callable

from mkltrace.analysis.advice.finding import Finding
from mkltrace.analysis.advice.gains import Gain
from mkltrace.analysis.advice.threads import STALL_RATIO, Plateau, Stalls, threading_layers
from mkltrace.analysis.stats import Imbalance, Stats, Waiting
from mkltrace.reports.findings.switches import main_library
from mkltrace.reports.findings.words import Words, describe_calls
from mkltrace.reports.remarks import describe_waiting
from mkltrace.units import duration, plural


def _describe_sign(sign: object) -> str:
    """Return the sentence for one sign of threads that wait for a core."""
    match sign:
        case Waiting():
            return describe_waiting(sign)
        case Stalls():
            return (
                f"{plural(sign.calls, 'call')} took over {STALL_RATIO} times what their work needs, as if waiting "
                f"for a core. Those alone lost {duration(sign.lost_ns)}, led by {sign.led_by}."
            )
        case Plateau():
            return (
                f"{sign.shapes} shapes of {sign.name} all take about {duration(sign.median_ns)}, "
                f"though their work differs {sign.work_ratio:,}-fold."
            )
    assert isinstance(sign, Gain)
    return f"Calls that one thread replays in {duration(sign.proposed.time_ns)} took {duration(sign.logged_ns)}."


def _single_threaded(finding: Finding, stats: Stats) -> Words:
    library = main_library(finding.calls, stats)
    contexts = {tally.context for tally in finding.calls.tallies}
    is_sequential = all(threading_layers(context, stats.profile) == {"sequential"} for context in contexts)
    return (
        f"Large calls were allowed one thread: {describe_calls(finding.calls, stats)}.",
        f"Are other cores idle? Then {library.threaded_build if is_sequential else library.more_threads}.",
    )


def _thread_contention(finding: Finding, stats: Stats) -> Words:
    one_thread = main_library(finding.calls, stats).one_thread
    return (
        " ".join(map(_describe_sign, finding.evidence)),
        f"Is the machine busy or oversubscribed? Try fewer threads ({one_thread}), or pin them.",
    )


def _rank_imbalance(finding: Finding, stats: Stats) -> Words:
    [imbalance] = finding.evidence
    assert isinstance(imbalance, Imbalance)
    fields = "rank,site" if stats.has_sites else "rank,name"
    return (
        f"It has {duration(imbalance.max_ns)} of calls, {imbalance.ratio:.2f} times the mean of "
        f"{plural(stats.rank_count, 'rank')}. At stake is what they could all wait together.",
        f"Do the others wait for it? `--by {fields}` shows whether it has more work or runs slower.",
    )


WORDS: dict[str, Callable[[Finding, Stats], Words]] = {
    "single-threaded": _single_threaded,
    "thread-contention": _thread_contention,
    "rank-imbalance": _rank_imbalance,
}
