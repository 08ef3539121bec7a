"""What a rule returns, how much must be at stake, and how rules look for their calls."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from mkltrace.analysis.sites import Site
from mkltrace.analysis.stats import Stats
from mkltrace.model import histogram
from mkltrace.model.shape import Context, Shape
from mkltrace.model.stacks import frames_inside, function_and_site
from mkltrace.model.tally import Group, Tally, contexts_of, group_by

MIN_PERCENT = 2

_RARE_STALLS = 4  # calls of one shape
# No call is slower than this, unless it waits for a core or for its library to start.
_SLOWEST_NS_PER_FLOP = 10
_SLOWEST_OVERHEAD_NS = 100_000
# Through these the user asks for the very operation. Any other Python package has chosen it for them.
_LINEAR_ALGEBRA = ("numpy/", "scipy/linalg/", "scipy/_lib/", "scipy/_external/", "scipy/fft", "mkl_fft/")
# But these take a dense matrix through many steps, and leave the user no choice of routine for any.
_MATRIX_FUNCTIONS = ("scipy/linalg/_matfuncs", "scipy/linalg/_expm", "scipy/linalg/_solvers")


class Finding(NamedTuple):
    name: str  # of the routine, or of what else it is about
    time_ns: int  # at stake: about what the cure could save
    calls: Group  # that it is about
    evidence: tuple[object, ...] = ()  # what the rule saw, where the calls themselves do not show it
    rule: str = ""  # `find_all` fills it in
    site: Site | None = None  # of one that is about no calls


def least_time_ns(stats: Stats) -> float:
    """Return what must at least be at stake for a finding to be shown."""
    return max(MIN_PERCENT / 100 * stats.whole_ns, 1)


def share_percent(time_ns: float, calls: Group, stats: Stats) -> float | None:
    """Return the share of the run that would go, if these calls took so much less.

    Eight workers that run side by side, and save a second each, save the run one second.
    """
    share = stats.share_percent(time_ns)
    if not (share and stats.wall_ns):
        return share
    runs = stats.profile.runs
    callers = {(context.process, context.thread) for context in contexts_of(calls.tallies)}
    callers_at_most = max(len(callers) / max(stats.rank_count, len(runs)), calls.time_ns / stats.wall_ns)
    busy_cores = max(sum(run.cpu_ns or 0 for run in runs), stats.total.time_ns) / stats.wall_ns
    return share / max(min(callers_at_most, busy_cores), 1)


def is_worth_showing(finding: Finding, stats: Stats) -> bool:
    return (share_percent(finding.time_ns, finding.calls, stats) or 0) >= MIN_PERCENT


def usual_ns(calls: Group) -> float:
    """Return what one of these calls of one size takes, so that a call that was descheduled does not count."""
    if calls.timed > 2:
        return min(calls.median_ns or 0, calls.time_ns / calls.timed)
    shortest_ns, flops = calls.min_ns or 0, calls.tallies[0].shape.flops
    return min(shortest_ns, _SLOWEST_OVERHEAD_NS + _SLOWEST_NS_PER_FLOP * flops) if flops else shortest_ns


def steady_ns(calls: Group) -> float:
    """Return their mean time without the slowest few. Frequent stalls stay in, as they are in the wall time too."""
    kept = left = calls.timed - _RARE_STALLS
    if kept <= _RARE_STALLS:
        return usual_ns(calls)
    time_ns = 0
    for bucket, count in calls.buckets:
        time_ns += min(count, max(left, 0)) * histogram.middle_of(bucket)
        left -= count
    return min(max(time_ns / kept, calls.min_ns or 0), calls.time_ns / calls.timed)


def undisturbed_ns(calls: Group) -> float:
    """Return the time of these calls of one size, had none been descheduled."""
    return calls.timed * steady_ns(calls)


def calls_of(stats: Stats, operations: Collection[str], where: Callable[[Shape], object] | None = None) -> list[Tally]:
    """Return the calls of these operations that pass `where` and whose time means something."""
    routines = [routine for routine in stats.routines if routine.operation in operations and not routine.is_query]
    calls = Group.union(stats.routines[routine] for routine in routines)
    if calls.time_ns < least_time_ns(stats):  # which spares a million shapes a look
        return []
    return stats.rates.measurable(tally for tally in calls.tallies if not where or where(tally.shape))


def parts_by_shape(tallies: list[Tally], saving: Callable[[Shape], float]) -> Iterator[Finding]:
    """Yield a finding for each site and shape, where that is proof enough. `saving` is the part that a cure saves."""
    for (_, shape), calls in group_by(tallies, lambda tally: (tally.context.site, tally.shape)).items():
        yield Finding(shape.name, round(undisturbed_ns(calls) * saving(shape)), calls)


def one_for_each_site(parts: Iterable[Finding], stats: Stats) -> list[Finding]:
    """Join the findings of each site, or in a log of each routine.

    Sites with too little at stake are joined further if they reach one routine in the same way, as one cure serves all.
    """
    findings = _joined(parts, lambda part: _context_of(part).site or part.name)
    small = [finding for finding in findings if not is_worth_showing(finding, stats)]
    large = [finding for finding in findings if is_worth_showing(finding, stats)]
    return large + _joined(small, lambda finding: (_context_of(finding).via, finding.name))


def _joined(findings: Iterable[Finding], key: Callable[[Finding], object]) -> list[Finding]:
    """Each is named after its costliest part, whose calls and evidence come first."""
    parts_by_key: dict[object, list[Finding]] = {}
    for finding in sorted(findings, key=lambda finding: (-finding.time_ns, finding.name)):
        parts_by_key.setdefault(key(finding), []).append(finding)
    return [
        Finding(
            parts[0].name,
            sum(part.time_ns for part in parts),
            Group.union(part.calls for part in parts),
            tuple(each for part in parts for each in part.evidence),
        )
        for parts in parts_by_key.values()
    ]


def _context_of(finding: Finding) -> Context:
    return finding.calls.tallies[0].context


def package_of(context: Context) -> str | None:
    """Return the Python package that chose to make such a call, or None if the user's own line did."""
    via = context.via or ""
    if ".py:" not in via or via.startswith(_LINEAR_ALGEBRA):
        return None
    folders = via.partition(".py:")[0].split("/")
    return ".".join(folders[:2]) if folders[0] == "scipy" else folders[0]


def is_an_inner_step(context: Context) -> bool:
    """Tell whether a matrix function such as `expm`, or a solver of matrix equations, made such a call."""
    site = context.site or ""
    frames = site, *frames_inside(site, context.stack or ())
    return any(function_and_site(frame)[1].startswith(_MATRIX_FUNCTIONS) for frame in frames)


def with_operation(name: str, old: str, new: str) -> str:
    """Return such as DGETRS for DGETRI. A GPU routine keeps its lower case."""
    return name.replace(old.upper(), new.upper()).replace(old, new)
