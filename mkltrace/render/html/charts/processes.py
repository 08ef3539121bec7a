"""Charts of the ranks' time and memory."""

from heapq import nlargest

from mkltrace.model.profile import Profile
from mkltrace.render.html.charts.chart import MAIN, NEUTRAL, WORSE, Chart, Step, key_of, short_duration
from mkltrace.reports.listings.ranks import RankLoads

_MAX_RUNS = 7  # a colour each
# The shares of the mean rank's time from which a difference gets a colour, each with its strength.
_DIFFERENCES = {0.01: 0.25, 0.05: 0.6, 0.2: 1.0}


def rank_routines(loads: RankLoads) -> Chart | None:
    if not loads.can_be_compared:
        return None

    names = loads.main_routines
    data = {
        "ranks": list(loads.by_rank),
        "timesNs": loads.times_ns(),
        "meanNs": loads.mean_ns,
        "routines": [
            {"name": name, "meanNs": loads.means[name].time_ns, "timesNs": loads.times_ns(name)} for name in names
        ],
        "key": key_of("Against the routine's mean", _steps(loads.mean_ns)),
    }
    caption = "A bar leads to the routines of its rank, and a cell to its own row."
    if len(names) < len(loads.means):
        caption += f" The bars have all {len(loads.means):,} routines, and the cells the {len(names)} costliest."
    return Chart("ranks-chart", "ranks", "Ranks by routines", caption, data, loads.describe_slowest(), is_wide=True)


def _steps(mean_ns: float) -> list[Step]:
    """Return the legend, from far below the mean to far above. `least` is a cell's signed distance from the mean."""
    bounds = {float(f"{share * mean_ns:.1g}"): strength for share, strength in _DIFFERENCES.items()}
    below = [Step(f"-{short_duration(bound)}", MAIN, strength, -bound) for bound, strength in bounds.items()]
    above = [Step(f"+{short_duration(bound)}", WORSE, strength, bound) for bound, strength in bounds.items()]
    return [*reversed(below), Step("about even", NEUTRAL, 0.12), *above]


def memory(profile: Profile) -> Chart | None:
    runs = [run for run in profile.runs if len(run.history) > 1]
    largest = nlargest(_MAX_RUNS, runs, key=lambda run: run.peak_memory_bytes)
    if not largest:
        return None
    lines = []
    for number, run in enumerate(largest, 1):
        label = f"run {number}" if len(runs) > 1 else "the program"
        lines.append(
            {
                "label": label if run.rank is None else f"rank {run.rank}",
                "colour": f"c{number}",
                "samples": list(run.history),
            }
        )
    caption = "Child processes are included."
    if len(largest) < len(runs):
        caption += f" The largest {len(largest)} of {len(runs):,} processes are drawn."
    return Chart("memory", "memory", "Memory over time", caption, {"lines": lines}, is_wide=True)
