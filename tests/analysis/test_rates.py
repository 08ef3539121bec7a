import pytest

from mkltrace.aggregate.merge import merge
from mkltrace.analysis.stats import Stats
from mkltrace.model.options import Window
from mkltrace.model.selection import Selection
from mkltrace.storage.load import load_profile
from tests.support import begin, dot, end, gemm, ingest, line, saved, stats_of

LOG = dot(time="5.00us") * 30 + begin("solve") + gemm(100, time="9.00us") * 40 + end()
SELECTIONS = [Selection(only=("dgemm",)), Selection(exclude=("ddot",)), Selection(regions=("solve",))]


def reloaded(profile):
    return load_profile(saved(profile).encode(), "saved.json")


def floor_ns(profile):
    return Stats(profile).rates.floor_ns


@pytest.mark.parametrize("selection", SELECTIONS)
def test_no_selection_moves_the_timer_floor(loops, selection):
    profiles = [ingest(LOG, selection=selection), selection.apply(reloaded(ingest(LOG)))]
    profiles += [selection.apply(reloaded(profile)) for profile in profiles]
    assert [floor_ns(profile) for profile in profiles] == [5000] * 4


@pytest.mark.parametrize("window", [Window(warmup=25), Window(skip=30), Window(min_time_ns=6000)])
def test_nor_does_a_window(window):
    assert floor_ns(reloaded(ingest(LOG, window=window))) == 5000


def test_filtered_and_whole_profiles_add_up_their_trivial_calls():
    half = dot() * 10 + gemm(100)  # a floor takes 20
    filtered, whole = reloaded(ingest(half, selection=SELECTIONS[0])), ingest(half)
    merged = [merge(parts) for parts in ([filtered], [filtered, whole], [whole, filtered], [filtered, filtered])]
    assert [floor_ns(profile) for profile in merged] == [None, 5000, 5000, 5000]


def test_a_copy_neither_dilutes_a_rate_nor_counts_as_rated():
    stats = stats_of(gemm(100, time="1.00ms") + line("DCOPY(1000000,@,1,@,1)", "3.00ms"))
    assert stats.rates.gflops(stats.total) == (2 * 100**3 / 1_000_000, 0.25, False)
    assert stats.rates.above_floor(stats.total) == (4_000_000, 4_000_000)
