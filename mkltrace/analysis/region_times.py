"""Split the wall time of each region into that in calls and the rest."""

from collections import Counter, defaultdict

from mkltrace.analysis.stats import Stats, has_several_threads, time_outside_ns
from mkltrace.model.selection import MIXED_REGIONS, OTHER_REGIONS
from mkltrace.model.tally import Group, Tally, partition


class RegionTimes:
    """The times of each region, with the regions inside it. A time is None where the profile cannot tell it."""

    def __init__(self, stats: Stats) -> None:
        self._stats = stats
        self._wall_ns = stats.profile.region_wall_ns
        self._tallies: defaultdict[str, list[Tally]] = defaultdict(list)
        for region, tallies in partition(stats.profile.tallies, lambda tally: tally.context.region or "").items():
            for path in paths_down_to(region):
                self._tallies[path] += tallies
        self._forks = _where_workers_overlap(stats)
        self._around_forks = {path for fork in self._forks for path in paths_down_to(fork)}

    def in_calls_ns(self, path: str) -> int | None:
        calls = Group(self._tallies[path])
        is_unknown = not calls.timed and (calls.calls or self._stats.profile.left_out.calls)
        return None if is_unknown or self._may_have_unplaced_calls(path) else calls.time_ns

    def outside_ns(self, path: str) -> int | None:
        in_calls_ns = self.in_calls_ns(path)
        if in_calls_ns is None or self._lacks_times(path) or self._calls_may_overlap(path):
            return None
        return time_outside_ns(self._wall_ns[path], in_calls_ns)

    def _may_have_unplaced_calls(self, path: str) -> bool:
        catch_alls = [f"{outer}/{MIXED_REGIONS}".lstrip("/") for outer in paths_down_to(path)[:-1]]
        return any(self._tallies[catch_all] for catch_all in (OTHER_REGIONS, *catch_alls))

    def _lacks_times(self, path: str) -> bool:
        profile = self._stats.profile
        all_sources_have_walls = len(profile.sources) in (1, len(profile.runs))
        return bool(profile.left_out.calls or Group(self._tallies[path]).untimed or not all_sources_have_walls)

    def _calls_may_overlap(self, path: str) -> bool:
        """Tell whether calls could share wall time. That is summed over ranks and over workers in their own regions."""
        contexts = {tally.context for tally in self._tallies[path]}
        if not contexts:
            return False
        if has_several_threads(contexts) or path in self._around_forks:
            return True
        profile = self._stats.profile
        has_workers = self._stats.count_processes(contexts) > max(len(profile.rank_time_ns), len(profile.sources))
        is_the_workers_own = any(outer in self._forks for outer in paths_down_to(path))
        return has_workers and not is_the_workers_own


def _where_workers_overlap(stats: Stats) -> set[str]:
    """Return the regions that took less time than those directly inside them. The whole run is the empty path."""
    inner_ns: Counter[str] = Counter()
    for path, wall_ns in stats.profile.region_wall_ns.items():
        outer, _, _ = path.rpartition("/")
        inner_ns[outer] += wall_ns
    own_ns = {"": stats.wall_ns, **stats.profile.region_wall_ns}
    return {path for path, wall_ns in own_ns.items() if wall_ns and inner_ns[path] > wall_ns}


def paths_down_to(path: str) -> list[str]:
    """Return the empty path, scf and scf/fock for scf/fock."""
    names = path.split("/") if path else []
    return ["/".join(names[:depth]) for depth in range(len(names) + 1)]
