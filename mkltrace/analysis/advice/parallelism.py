"""Rules about threads and ranks."""

from collections.abc import Iterator

from mkltrace.analysis.advice.finding import MIN_SHARE, Advice, sample
from mkltrace.analysis.study import Study
from mkltrace.model.tally import Group, by_name, by_shape, group_by
from mkltrace.units import duration, plural

_LARGE_FLOPS = 10**9
_STALL_NS = 1_000_000  # a scheduler's time slice is at least this
_SAME_TIME, _DIFFERENT_WORK = 1.15, 8
_STALLED_GFLOPS = 5  # below what one core does on any product that takes a millisecond
_IMBALANCE = 1.2
_START_UP_NS = 14_000_000


def single_threaded(study: Study) -> Iterator[Advice]:
    profile = study.profile
    if len(profile.rank_time_ns) > 1 or any(context.thread for context in study.contexts):
        return  # one thread each is the usual plan where ranks or the program's own threads fill the cores
    sequential = {banner.threading for banner in profile.banners} - {None} == {"sequential"}
    if not (sequential or any(context.threads == 1 for context in study.contexts)):
        return
    large = [
        tally
        for tally in profile.tallies
        if (tally.shape.flops or 0) >= _LARGE_FLOPS and tally.context.device == "CPU"
        if tally.shape.form.library == "mkl" and (sequential or tally.context.threads == 1)
    ]
    remedy = "link a threaded layer" if sequential else "raise MKL_NUM_THREADS or OMP_NUM_THREADS"
    for name, group in group_by(study.rates.measurable(large), by_name).items():
        evidence = f"Large calls were allowed one thread: {sample(group)}."
        yield Advice(name, group.time_ns, evidence, f"Are other cores idle? Then {remedy}.")


def thread_contention(study: Study) -> Iterator[Advice]:
    """Threads that wait for a core make very different products take the same time."""
    for routines in study.sections.values():
        for name, routine in routines.items():
            if routine.tallies[0].shape.form.family != "BLAS 3" or routine.time_ns < MIN_SHARE * study.whole_ns:
                continue
            slow = [t for t in routine.tallies if t.max_ns >= _STALL_NS and (t.context.threads or 0) > 1]
            timed = [
                (median, shape.flops, group)
                for shape, group in group_by(slow, by_shape).items()
                if shape.flops and group.timed >= 3 and (median := group.median_ns or 0) >= _STALL_NS
            ]
            if advice := _plateau(name, sorted(timed, key=lambda entry: entry[:2])):
                yield advice


def _plateau(name: str, timed: list[tuple[int, int, Group]]) -> Advice | None:
    costliest = sorted(timed, key=lambda entry: -entry[2].time_ns)[:10]
    for centre, _, _ in costliest:
        alike = [entry for entry in timed if centre / _SAME_TIME <= entry[0] <= centre * _SAME_TIME]
        least, most = min(flops for _, flops, _ in alike), max(flops for _, flops, _ in alike)
        if len(alike) >= 3 and most >= _DIFFERENT_WORK * least and least / centre < _STALLED_GFLOPS:
            return Advice(
                name,
                sum(group.time_ns for _, _, group in alike),
                f"{len(alike)} threaded shapes all take about {duration(centre)}, "
                f"though their work differs {most // least:,}-fold.",
                "Is the machine busy or oversubscribed? Try fewer threads (MKL_NUM_THREADS=1), or pin them.",
                "9.6x with one thread on a busy machine",
            )
    return None


def rank_imbalance(study: Study) -> Iterator[Advice]:
    times = study.profile.rank_time_ns
    found = study.imbalance
    if found and found.max_ns >= max(_IMBALANCE * found.mean_ns, found.mean_ns + _START_UP_NS):
        yield Advice(
            f"rank {found.slowest_rank}",
            round(found.max_ns - found.mean_ns) * len(times),
            f"It has {duration(found.max_ns)} of calls, {found.max_ns / found.mean_ns:.2f} times the mean of "
            f"{plural(len(times), 'rank')}.",
            "Do the others wait for it? `--by rank,name` shows whether it has more work or runs slower.",
        )
