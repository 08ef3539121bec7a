from collections import Counter
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from mkltrace.analysis.ranking import label_order, top_shapes
from mkltrace.analysis.stats import Stats
from tests.support import dot, ingest

# Size, time and rank. There are few times, so that many shapes tie.
calls = st.lists(st.tuples(st.integers(8, 14), st.integers(1, 3), st.integers(0, 2)), min_size=1)


@given(calls, st.integers(1, 5))
def test_the_costliest_shapes_are_those_of_a_full_sort(calls, limit):
    time_by_size = Counter()
    for size, time_ns, _ in calls:
        time_by_size[size] += time_ns

    def top(sizes):
        return sorted(sizes, key=lambda size: (-time_by_size[size], size))[:limit]

    profile = ingest("".join(f"[{rank}] " + dot(size, f"{time_ns}ns") for size, time_ns, rank in calls))
    shapes, count = top_shapes(profile.total, Stats(profile), limit=limit)
    assert [shape.args["n"] for shape in shapes] == top(time_by_size)
    assert count == len(time_by_size)


@given(st.integers(), st.sampled_from([2, 50, 100_000]), st.sampled_from([1, 2]), st.sampled_from([1, 10, 300]))
@settings(max_examples=20, deadline=None)
def test_so_they_are_among_many_shapes_of_several_routines(seed, time_count, rank_count, limit):
    chance = Random(seed)
    time_by_shape = Counter()
    lines = []
    for name, call_count, scale in ("DDOT", 2000, 1000), ("SDOT", 300, 1000), ("DNRM2", 5, 1):
        for _ in range(call_count):
            size, time_ns = chance.randint(1, 1500), scale * chance.randint(1, time_count)
            time_by_shape[name, size] += time_ns
            arguments = f"{size},0x1,1" if name == "DNRM2" else f"{size},0x1,1,0x2,1"
            lines.append(f"[{chance.randrange(rank_count)}] MKL_VERBOSE {name}({arguments}) {time_ns}ns CNR:OFF\n")

    def top(shapes):
        return sorted(shapes, key=lambda shape: (-time_by_shape[shape], shape))[:limit]

    stats = Stats(ingest("".join(lines)))
    shapes, count = top_shapes(stats.total, stats, limit=limit)
    assert [(shape.name, shape.args["n"]) for shape in shapes] == top(time_by_shape)
    assert count == len(time_by_shape)


def test_labels_with_numbers_go_by_their_numbers():
    ordered = [(2, "a.py:9"), (2, "a.py:10"), (2, "step 0.25"), (2, "step 0.5"), (2, None), (10, "a.py:1")]
    assert sorted(set(ordered), key=label_order) == ordered
