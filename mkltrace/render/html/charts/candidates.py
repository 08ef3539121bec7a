"""Charts of a replay's candidates."""

from mkltrace.analysis.replayed import CandidateTimes, times_by_routine
from mkltrace.model.replay import Replay
from mkltrace.render.html.charts.chart import (
    BETTER,
    MAIN,
    NEUTRAL,
    WORSE,
    Axis,
    Bar,
    Chart,
    HeatCell,
    ReferenceLine,
    Step,
    bars,
    heat_map,
    step_for,
)
from mkltrace.render.html.markup import exactly, link_to
from mkltrace.reports.replay import spanned
from mkltrace.units import duration, three_digits

_MAX_ROUTINES = 15
_MAX_LOGGED_RATIO = 3  # of the slowest candidate; a line beyond that would leave no room for the bars
_FASTEST = "fastest, or not clearly slower"
_BEST, _TIED = Step("the best", BETTER, 0.55), Step("not clearly slower: the intervals overlap", NEUTRAL, 0.12)
_SLOWER = [
    Step("slower", WORSE, 0.15),
    Step("from 1.25 times", WORSE, 0.35, least=1.25),
    Step("from twice", WORSE, 0.6, least=2),
]


def totals(replay: Replay) -> Chart | None:
    if not replay.shapes:
        return None
    best = replay.candidates[0].total
    all_bars = []
    for number, candidate in enumerate(replay.candidates, 1):
        time_ns, low_ns, high_ns = total = candidate.total
        colour = MAIN if best.is_clearly_below(total) else BETTER
        link = link_to("shapes", f"fastest=#{number}")
        all_bars.append(Bar(f"#{number} {candidate.label}", time_ns, spanned(total), colour, (low_ns, high_ns), link))

    caption = (
        "The thin line is an interval that holds the median 19 times in 20. A bar leads to the shapes that it wins."
    )
    logged = ReferenceLine(replay.logged_ns, f"logged, {duration(replay.logged_ns)}")
    fits = replay.logged_ns <= _MAX_LOGGED_RATIO * replay.candidates[-1].total.high_ns
    steps = [Step(_FASTEST, BETTER), Step("clearly slower", MAIN)]
    data = bars("Time for all replayed calls", all_bars, steps, logged if fits else None)
    return Chart("totals", "bars", "Candidates", caption, data, is_wide=True)


def wins(replay: Replay) -> Chart | None:
    by_routine = times_by_routine(replay)
    if not by_routine or len(replay.candidates) < 2:
        return None
    names = list(by_routine)[:_MAX_ROUTINES]
    cells = [
        _cell(replay, name, by_routine[name], x, y)
        for y, name in enumerate(names)
        for x in range(len(replay.candidates))
    ]
    numbers = [f"#{number}" for number in range(1, len(replay.candidates) + 1)]
    x, y = Axis.of_names("Candidate", numbers), Axis.of_names("Routine", names)
    caption = "Lower is faster. The candidates are numbered as above, and a cell leads to the routine's shapes."
    if len(names) < len(by_routine):
        caption += f" These are the costliest {len(names)} of {len(by_routine):,} routines."
    data = heat_map(x, y, cells, "Time", [_BEST, _TIED, *_SLOWER])
    return Chart("wins", "heat", "Where each wins or loses: time over the best", caption, data, is_wide=True)


def _cell(replay: Replay, name: str, times: CandidateTimes, x: int, y: int) -> HeatCell:
    timing, best_ns = times.timings[x], times.best.time_ns
    ratio = timing.time_ns / best_ns if best_ns else 1
    tip = f"{name} on {replay.candidates[x].label}: {spanned(timing)}"
    winner_step = _BEST if timing == times.best else _TIED
    step = winner_step if x + 1 in times.winners else step_for(ratio, _SLOWER)
    return HeatCell(x, y, step, tip, link_to("shapes", exactly("routine", name)), three_digits(ratio))
