"""The charts of a report, as inline SVG. Each function returns None where it has no data."""

from collections.abc import Callable
from functools import partial

from mkltrace.analysis.study import Study
from mkltrace.render.html.charts import calls, icicle, processes
from mkltrace.render.html.markup import Html

_CHARTS: list[Callable[[Study], Html | None]] = [
    icicle.icicle,
    partial(calls.gemm_sizes, by_time=False),
    partial(calls.gemm_sizes, by_time=True),
    calls.speed,
    calls.durations,
    processes.rank_times,
    processes.memory,
]


def charts_of(study: Study) -> list[Html]:
    return [figure for chart in _CHARTS if (figure := chart(study))]
