"""Rules about threads, processes and ranks."""

from collections.abc import Iterator

from mkltrace.analysis.advice.evidence import describe, main_library
from mkltrace.analysis.advice.finding import Advice
from mkltrace.analysis.advice.libraries import threading_layers
from mkltrace.analysis.sites import has_sites
from mkltrace.analysis.stats import Stats
from mkltrace.model.numpy_import import is_import_check
from mkltrace.model.tally import Tally, by_name, group_by
from mkltrace.units import duration, plural

_LARGE_FLOPS = 10**9
# Band and tridiagonal routines go row by row, so a large count does not mean work for more threads.
_NARROW_MATRICES = ("gb", "pb", "tb", "gt", "pt")

_IMBALANCE_RATIO = 1.2
_START_UP_NS = 14_000_000  # what a process's first call can include


def single_threaded(stats: Stats) -> Iterator[Advice]:
    if _has_several_callers(stats):
        return  # one thread each is the usual plan where ranks, processes or the program's own threads fill the cores
    profile = stats.profile
    sequential = {context for context in stats.contexts if threading_layers(context, profile) == {"sequential"}}
    with_one_thread = sequential | {context for context in stats.contexts if context.threads == 1}
    if not with_one_thread:
        return
    large = [tally for tally in profile.tallies if (tally.shape.flops or 0) >= _LARGE_FLOPS]
    confined = [tally for tally in stats.in_contexts(large, with_one_thread) if _could_use_threads(tally)]
    for name, group in group_by(stats.rates.measurable(confined), by_name).items():
        library = main_library(group.tallies, stats)
        is_sequential = all(tally.context in sequential for tally in group.tallies)
        how = library.threaded_build if is_sequential else library.more_threads
        evidence = f"Large calls were allowed one thread: {describe(group)}."
        yield Advice(name, group.time_ns, group.tallies, evidence, remedy=f"Are other cores idle? Then {how}.")


def _has_several_callers(stats: Stats) -> bool:
    if len(stats.profile.rank_time_ns) > 1 or any(context.thread for context in stats.contexts):
        return True
    if len({context.process for context in stats.contexts}) < 2:
        return False
    at_work = {tally.context.process for tally in stats.profile.tallies if not is_import_check(tally.shape)}
    return len(at_work) > 1


def _could_use_threads(tally: Tally) -> bool:
    shape = tally.shape
    if shape.routine.operation.startswith(_NARROW_MATRICES):
        return False
    if shape.flops_nominal:  # much of an iteration is serial
        return False
    return tally.context.device == "CPU" and shape.routine.logged_by == "mkl"


def rank_imbalance(stats: Stats) -> Iterator[Advice]:
    imbalance = stats.imbalance
    if not imbalance:
        return
    excess_ns = imbalance.max_ns - imbalance.mean_ns
    rank_count = len(stats.profile.rank_time_ns)
    if imbalance.max_ns >= _IMBALANCE_RATIO * imbalance.mean_ns and excess_ns >= _START_UP_NS:
        fields = "rank,site" if has_sites(stats) else "rank,name"
        yield Advice(
            f"rank {imbalance.slowest_rank}",
            round(excess_ns) * rank_count,  # what all ranks together could wait
            [tally for tally in stats.profile.tallies if tally.context.rank == imbalance.slowest_rank],
            evidence=f"It has {duration(imbalance.max_ns)} of calls, {imbalance.ratio:.2f} times the mean of "
            f"{plural(rank_count, 'rank')}. At stake is what they could all wait together.",
            remedy=f"Do the others wait for it? `--by {fields}` shows whether it has more work or runs slower.",
        )
