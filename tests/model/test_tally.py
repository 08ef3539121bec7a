import math
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkltrace.model.shape import Shape
from mkltrace.model.tally import Group, costliest_shapes
from tests.support import dot, line, read

durations = st.lists(
    st.integers(1, 12).flatmap(lambda digits: st.integers(0, 10**digits)), min_size=2, max_size=60
).map(lambda times: times + times[:1] * 150 * (times[0] % 2))


@given(durations)
def test_statistics_agree_with_those_of_the_plain_list(loops, times):
    group = read("".join(dot(1 + i % 3, f"{time}ns") for i, time in enumerate(times))).total
    assert (group.min_ns, group.max_ns, group.mean_ns) == (min(times), max(times), statistics.mean(times))
    assert group.median_ns == pytest.approx(statistics.median(times), rel=0.016, abs=1)
    assert group.p99_ns == pytest.approx(sorted(times)[math.ceil(0.99 * len(times)) - 1], rel=0.016)
    if sum(times):
        assert group.deviation_percent == pytest.approx(100 * statistics.stdev(times) / statistics.mean(times))


def test_an_untimed_call_is_not_a_time_of_zero():
    group = read(dot(time="8.00us"), line("oneapi::mkl::blas::ddot(@)", "0.00s", "GPU0")).total
    assert (group.calls, group.timed, group.min_ns, group.mean_ns, group.median_ns) == (2, 1, 8000, 8000, 8000)
    assert (Group([]).min_ns, Group([]).mean_ns, Group([]).median_ns) == (None, None, None)


@given(st.lists(st.tuples(st.integers(8, 14), st.integers(1, 3), st.integers(0, 2)), min_size=1), st.integers(1, 5))
def test_the_costliest_shapes_are_those_of_a_full_sort(calls, limit):
    profile = read("".join(f"[{rank}] " + dot(n, f"{time}ns") for n, time, rank in calls))
    totals = {n: sum(time for size, time, _ in calls if size == n) for n, _, _ in calls}
    tallies, count = costliest_shapes(profile.tallies, limit)
    found = sorted({tally.shape for tally in tallies}, key=lambda s: (-totals[s.args["n"]], Shape.sort_key(s)))
    assert [shape.args["n"] for shape in found[:limit]] == sorted(totals, key=lambda n: (-totals[n], n))[:limit]
    assert count == len(totals)
