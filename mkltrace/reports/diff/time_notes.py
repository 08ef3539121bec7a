"""Whether it helped, why, and what a reader must know to trust the figures."""

from collections.abc import Iterator

from mkltrace.analysis import noise
from mkltrace.analysis.stats import long_waiting
from mkltrace.analysis.times.reasons import Cause, Reason
from mkltrace.analysis.times.runs import Callers, WholeRun
from mkltrace.analysis.times.timing import Timing
from mkltrace.reports.remarks import describe_waiting
from mkltrace.units import duration, plural, three_digits, work

_MIN_TRACING_SHARE = 0.1  # of the wall time
_MOSTLY = 0.5

_CAUSES = {
    Cause.ABSENT: "in neither run",
    Cause.ADDED: "added",
    Cause.REMOVED: "removed",
    Cause.UNTIMED: "some calls have no time",
    Cause.SHAPES: "other shapes, of unknown work",
    Cause.CALLERS: "same work, from another number of callers",
    Cause.FLOOR: "same work, in calls too small to time",
    Cause.NOISE: "same work, within noise",
}


def run_name(timing: Timing, index: int) -> str:
    if len(timing.runs) == 2:
        return "New" if index else "Base"
    return f"Run {index + 1}"


def answer(timing: Timing, index: int, name: str) -> str:
    """Return a sentence such as "New is 1.31 times as fast by wall time"."""
    first, other = timing.runs[0], timing.runs[index]
    if timing.wall_gain(index).speed_up and first.usage.wall_ns and other.usage.wall_ns:
        times_ns, measure = (first.usage.wall_ns, other.usage.wall_ns), "by wall time"
        reruns_ns = first.rerun_walls_ns, other.rerun_walls_ns
    elif timing.kernel_gain(index).speed_up:
        times_ns, measure = (first.kernel_ns, other.kernel_ns), "in kernels"
        reruns_ns = first.rerun_kernels_ns, other.rerun_kernels_ns
    else:
        return f"{name} gets no speed-up, as {_why_no_speed_up(timing, index)}."

    has_reruns = min(map(len, reruns_ns)) >= noise.ENOUGH_RERUNS
    if has_reruns and noise.ranges_overlap(*reruns_ns):
        return f"{name} shows no clear difference {measure}: its reruns overlap with those of the base."
    if not has_reruns and noise.USUAL_NOISE.explains(*times_ns):
        return f"{name} shows no clear difference {measure}: {_change(*times_ns)} is within the usual noise."

    sentence = f"{name} {_ratio(*times_ns)} {measure}{_where(first, other)}."
    if has_reruns:
        return f"{sentence} No rerun overlaps with those of the base."
    if noise.BUSY_MACHINE_NOISE.explains(*times_ns):
        return f"{sentence} Noise on a busy machine can be as large."
    return sentence


def describe_reason(reason: Reason) -> str:
    rate = "" if reason.is_slower is None else f" at a {'lower' if reason.is_slower else 'higher'} rate"
    before, after = reason.amounts or (0, 0)
    other_calls = f"{'more' if after > before else 'fewer'} calls ({before:,} -> {after:,})"
    match reason.cause:
        case Cause.REPLACED:
            some = "{:,} of {:,} calls ".format(*reason.replaced_calls) if reason.replaced_calls else ""
            return f"{some}replaced, {other_calls}" if reason.amounts else f"{some}replaced"
        case Cause.CALLS:
            return other_calls + rate
        case Cause.WORK:
            return f"{'more' if after > before else 'less'} work ({work(before)} -> {work(after)}){rate}"
        case Cause.RATE:
            return f"about the same work{rate}" if reason.amounts else f"same work{rate}"
        case Cause.OUTLIER:
            return f"same work, one slow call {'after' if reason.is_slower else 'before'}"
    return _CAUSES[reason.cause]


def caveats(timing: Timing) -> Iterator[str]:
    if any(run.ranks > 1 for run in timing.runs):
        yield _about_ranks(timing)
    for index, run in enumerate(timing.runs):
        for caveat in _about_one_run(run, timing):
            yield f"{run_name(timing, index)}: {caveat}"


def _why_no_speed_up(timing: Timing, index: int) -> str:
    first, other = timing.runs[0], timing.runs[index]
    if not timing.is_whole(index):
        return "a run was not seen to its end"
    if not timing.has_equal_launches(index):
        return f"it adds up {plural(other.usage.launches, 'run')} and the base {first.usage.launches:,}"
    if first.callers != other.callers:
        return f"it adds up the times of {_spell(other.callers)} and the base of {_spell(first.callers)}"
    return "calls without a time may hide the difference"


def _spell(callers: Callers) -> str:
    """Return a phrase such as "2 threads in each of 3 processes or logs"."""
    threads = plural(callers.threads, "thread")
    if callers.processes == 1:
        return threads
    processes = f"{callers.processes:,} processes or logs"
    return processes if callers.threads == 1 else f"{threads} in each of {processes}"


def _change(before_ns: int, after_ns: int) -> str:
    if noise.is_about_equal(before_ns, after_ns):
        return f"{after_ns / before_ns - 1:+.1%}"
    return f"{'+' if after_ns > before_ns else ''}{duration(after_ns - before_ns)}"


def _ratio(before_ns: int, after_ns: int) -> str:
    if after_ns < before_ns:
        return f"is {three_digits(before_ns / after_ns)} times as fast"
    return f"takes {three_digits(after_ns / before_ns)} times as long"


def _where(first: WholeRun, other: WholeRun) -> str:
    if first.outside_ns is None or other.outside_ns is None:
        return ""
    wall_change_ns = (other.usage.wall_ns or 0) - (first.usage.wall_ns or 0)
    outside_change_ns = other.outside_ns - first.outside_ns
    is_outside = wall_change_ns and outside_change_ns / wall_change_ns > _MOSTLY
    return ", mostly outside the kernels" if is_outside else ""


def _about_ranks(timing: Timing) -> str:
    if timing.keeps_ranks_apart:
        return "Time in kernels is the mean of a rank. The routines' rows add up to that of all ranks."
    return "Times in kernels and routines are the mean of a rank. CPU time, changes and totals are sums over ranks."


def _about_one_run(run: WholeRun, timing: Timing) -> Iterator[str]:
    usage = run.usage
    if run.profile.runs and not usage.launches:
        yield "`run` did not measure all its logs and ranks alike, so it has no wall time."
    elif not usage.launches and any(other.usage.launches for other in timing.runs):
        yield "it has no wall time, CPU time or memory, which only `mkltrace run` records."
    if usage.launches > 1:
        walls_ns = run.rerun_walls_ns
        spread = f" of {duration(min(walls_ns))} to {duration(max(walls_ns))}" if walls_ns else ""
        yield f"the times of {usage.launches:,} runs{spread} are added up."
    if run.has_concurrent_callers:
        yield f"times of kernels are summed over {_spell(run.callers)}, which may overlap."
    has_several_ranks = usage.launches and len(run.profile.runs) > usage.launches * run.best_of
    if has_several_ranks:
        yield "wall time and peak memory are the largest of any rank."
    if not noise.is_about_equal(run.imbalance, 1):
        yield f"its slowest rank spent {run.imbalance:.2f} times the mean in kernels, so the mean flatters it."
    if waiting := long_waiting(run.profile.runs):
        yield f"{describe_waiting(waiting)} Its times include such waits."
    if run.tracing_ns and usage.wall_ns and run.tracing_ns >= _MIN_TRACING_SHARE * usage.wall_ns:
        yield f"tracing may have added {duration(run.tracing_ns)} to its wall time."
