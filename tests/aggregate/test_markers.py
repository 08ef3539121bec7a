"""Markers in any order: nested, unbalanced, of ranks and of workers."""

from itertools import accumulate, cycle
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from mkltrace.aggregate.region_stacks import MAX_DEPTH
from mkltrace.aggregate.regions import RegionTracker
from tests.support import begin, dot, end, in_blocks, ingest, saved
from tests.traced import as_if_live

_tags = st.sampled_from(["", "[0] ", "[1] "])
_odd_lines = st.sampled_from([end("never"), "MKLTRACE_BEGIN@7 w\n", "MKLTRACE_END@7\n", "phase two\n", begin("open")])


def _in_a_region(tag, name, closing, inner):
    return [tag + begin(name), *(line for lines in inner for line in lines), tag + end(name if closing else "")]


_leaves = st.builds(lambda tag, n: [tag + dot(n)], _tags, st.integers(1, 3))
_nested = st.recursive(
    st.one_of(*[_leaves] * 5, _odd_lines.map(lambda line: [line])),
    lambda inner: st.builds(_in_a_region, _tags, st.sampled_from(["a", "b", ""]), st.booleans(), st.lists(inner)),
    max_leaves=20,
)


def profile_and_depths(lines, size, ticks):
    clock = accumulate(cycle(ticks), initial=10**6)
    stamped = [f"{line.rstrip()} monotonic_ns={next(clock)}\n" if "MKLTRACE" in line else line for line in lines]
    blocks = ["".join(block).encode() for block in in_blocks(stamped, size)]
    depths = []

    def collect(batches):
        depths.extend(depth for batch in batches for depth in batch.markers.depths)

    return saved(as_if_live(blocks, lambda line: 10**6 + 7 * line, "phase (.*)", [collect])), depths


@given(st.lists(_nested, max_size=6), st.integers(1, 30), st.sampled_from([[7], [7, 0], [7, 9, -5]]))
def test_regions_times_and_depths_do_not_depend_on_where_batches_end(parts, size, ticks):
    lines = [line for part in parts for line in part]
    assert profile_and_depths(lines, size, ticks) == profile_and_depths(lines, 1, ticks)


@given(st.lists(_nested, max_size=6), st.integers(1, 30), st.sampled_from([[7], [7, 0], [7, 9, -5]]))
def test_the_short_cut_gives_what_following_each_marker_gives(parts, size, ticks):
    lines = [line for part in parts for line in part]
    with patch.object(RegionTracker, "_by_short_cut", return_value=None):
        expected = profile_and_depths(lines, size, ticks)
    assert profile_and_depths(lines, size, ticks) == expected


def test_regions_deeper_than_a_path_can_tell_are_still_closed_one_by_one():
    depth = MAX_DEPTH + 3
    profile = ingest(*[begin("a")] * depth, *[end("a")] * (depth - 1), dot(), end("a"))
    assert ([tally.context.region for tally in profile.tallies], profile.warnings) == (["a"], [])


def test_a_region_lasts_from_its_own_start_to_its_own_end_though_stamps_go_back():
    markers = [("BEGIN fit", 0), ("BEGIN task", 10), ("END", 310), ("BEGIN task", 20), ("END", 330), ("END", 400)]
    lines = [f"MKLTRACE_{marker} monotonic_ns={stamp_ns}\n" for marker, stamp_ns in markers]
    assert ingest(dot(), *lines).region_wall_ns == {"fit": 400, "fit/task": 300 + 310}
