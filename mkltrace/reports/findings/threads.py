"""The words of the rules about threads, processes and ranks."""

from collections.abc import Callable

from mkltrace.analysis.advice.finding import Finding
from mkltrace.analysis.advice.gains import Gain
from mkltrace.analysis.advice.threads import Plateau, Stalls, threading_layers
from mkltrace.analysis.stats import Imbalance, Stats, Waiting
from mkltrace.reports.findings.switches import main_library
from mkltrace.reports.findings.words import Words, describe_work, short_path
from mkltrace.reports.remarks import describe_waiting
from mkltrace.units import duration, plural


def _describe_sign(sign: object) -> str:
    """Return the sentence for one sign of threads that wait for a core."""
    match sign:
        case Waiting():
            return describe_waiting(sign)
        case Stalls():
            return (
                f"{plural(sign.calls, 'call')} took over {sign.ratio} times what their work needs, as if waiting "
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
    [idle_cores] = finding.evidence
    assert isinstance(idle_cores, float | int)
    library = main_library(finding.calls, stats)
    contexts = {tally.context for tally in finding.calls.tallies}
    is_sequential = all(threading_layers(context, stats.profile) == {"sequential"} for context in contexts)
    return (
        f"They were allowed one thread, with {plural(round(idle_cores), 'core')} idle: "
        f"{describe_work(finding.calls, stats)}.",
        f"{library.threaded_build if is_sequential else library.more_threads}.",
    )


def _thread_contention(finding: Finding, stats: Stats) -> Words:
    one_thread = main_library(finding.calls, stats).one_thread
    return (
        " ".join(map(_describe_sign, finding.evidence)),
        f"Use fewer threads ({one_thread}), or give each a core that nothing else uses.",
    )


def _several_thread_pools(finding: Finding, stats: Stats) -> Words:
    files = {tally.context.rival for tally in finding.calls.tallies}
    rivals = {banner.file or "": banner.version for banner in stats.profile.banners if banner.file in files}
    names = " or ".join(f"{version} ({short_path(file)})" for file, version in sorted(rivals.items()))
    settings = {"KMP_BLOCKTIME=0" if "MKL" in version else "OPENBLAS_THREAD_TIMEOUT=4" for version in rivals.values()}
    return (
        f"Libraries with threads of their own take turns. {plural(finding.calls.calls, 'call')} of "
        f"{duration(finding.calls.time_ns)} began while those of another were still spinning on the cores: {names}.",
        f"Start the program with {' '.join(sorted(settings))}, so that idle threads sleep at once. "
        "Or make all these calls through one library.",
    )


def _rank_imbalance(finding: Finding, stats: Stats) -> Words:
    [imbalance] = finding.evidence
    assert isinstance(imbalance, Imbalance)
    fields = "rank,site" if stats.has_sites else "rank,name"
    return (
        f"It has {duration(imbalance.max_ns)} of calls, {imbalance.ratio:.2f} times the mean of "
        f"{plural(stats.rank_count, 'rank')}. At stake is what all would gain from even shares, if they wait for it.",
        f"Share that work more evenly. `--by {fields}` shows whether it has more work or runs slower.",
    )


WORDS: dict[str, Callable[[Finding, Stats], Words]] = {
    "single-threaded": _single_threaded,
    "several-thread-pools": _several_thread_pools,
    "thread-contention": _thread_contention,
    "rank-imbalance": _rank_imbalance,
}
