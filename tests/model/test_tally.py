import math
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkltrace.model.tally import Group
from tests.support import dot, ingest, line

any_magnitude = st.integers(1, 12).flatmap(lambda digits: st.integers(0, 10**digits))


@st.composite
def durations(draw):
    """Half of the lists are long enough for the 99th percentile to differ from the maximum."""
    times = draw(st.lists(any_magnitude, min_size=2, max_size=60))
    if draw(st.booleans()):
        times += [times[0]] * 150
    return times


@given(durations())
def test_statistics_agree_with_those_of_the_plain_list(loops, times):
    group = ingest("".join(dot(1 + i % 3, f"{time}ns") for i, time in enumerate(times))).total
    assert (group.min_ns, group.max_ns, group.mean_ns) == (min(times), max(times), statistics.mean(times))
    assert group.median_ns == pytest.approx(statistics.median(times), rel=0.016, abs=1)
    assert group.p99_ns == pytest.approx(sorted(times)[math.ceil(0.99 * len(times)) - 1], rel=0.016)
    if sum(times):
        assert group.deviation_percent == pytest.approx(100 * statistics.stdev(times) / statistics.mean(times))


def test_an_untimed_call_is_not_a_time_of_zero():
    group = ingest(dot(time="8.00us"), line("oneapi::mkl::blas::ddot(@)", "0.00s", "GPU0")).total
    assert (group.calls, group.timed, group.min_ns, group.mean_ns, group.median_ns) == (2, 1, 8000, 8000, 8000)
    assert (Group([]).min_ns, Group([]).mean_ns, Group([]).median_ns) == (None, None, None)
