"""A side of a comparison: a profile as one run, or as several reruns of one program.

A folder may hold reruns, or the parts of one run such as the logs of its ranks. Only the user and what the files
record can tell which. The names of the files, and how alike their calls are, say nothing.
"""

from collections import Counter
from collections.abc import Callable
from functools import cached_property

from mkltrace.model.profile import Profile
from mkltrace.model.tally import Group, Tally, contexts_of, partition

_Ranks = frozenset[int | None]


class Side:
    def __init__(self, profile: Profile, runs: list[list[Tally]]) -> None:
        self.profile = profile
        self.runs = runs

    @cached_property
    def totals(self) -> list[Group]:
        return list(map(Group, self.runs))

    @property
    def fastest(self) -> Group:
        """The calls of the run that spent least time in them. Noise only ever adds time, so that is the truest."""
        return min(self.totals, key=lambda total: total.time_ns)

    def keeping(self, is_kept: Callable[[Tally], bool]) -> "Side":
        return Side(self.profile, [list(filter(is_kept, run)) for run in self.runs])

    def rewritten(self, rewrite: Callable[[Tally], Tally]) -> "Side":
        return Side(self.profile, [list(map(rewrite, run)) for run in self.runs])


def as_one_run(profile: Profile) -> Side:
    return Side(profile, [profile.tallies])


def as_reruns(profile: Profile) -> Side:
    """Return the side with a run for each file, except that files of different ranks are parts of one run."""
    files = list(partition(profile.tallies, lambda tally: tally.context.file).values())
    if len(files) < 2:
        return as_one_run(profile)
    if len(set(map(_ranks_in, files))) == 1:
        return Side(profile, files)

    # Nothing records which files of two ranks ran together. So the fastest of each rank make the first run, and so on.
    runs: list[list[Tally]] = []
    runs_by_rank: Counter[int | None] = Counter()
    for tallies in sorted(files, key=_fastest_first):
        ranks = _ranks_in(tallies)
        index = max(runs_by_rank[rank] for rank in ranks)
        if index == len(runs):
            runs.append([])
        runs[index] += tallies
        for rank in ranks:
            runs_by_rank[rank] = index + 1
    return Side(profile, runs)


def recorded_launches(profile: Profile) -> int:
    """Return how often `mkltrace run` started the program, with all its ranks; 0 unless it made every source."""
    launches_by_rank = Counter(run.rank for run in profile.runs)
    counts = set(launches_by_rank.values())
    only_some_have_ranks = None in launches_by_rank and len(launches_by_rank) > 1
    if len(profile.runs) != len(profile.sources) or len(counts) != 1 or only_some_have_ranks:
        return 0
    return counts.pop()


def repeats_one_command(profile: Profile) -> bool:
    """Return whether each launch gave each rank the same command. Other launches may be the steps of one job."""
    commands = {(run.rank, run.command, run.command_digest) for run in profile.runs}
    return recorded_launches(profile) * len(commands) == len(profile.sources)


def are_whole_runs(side: Side) -> bool:
    """Return whether every rerun is among the side's runs, each by itself and with all its ranks."""
    profile = side.profile
    ranks = set(map(_ranks_in, side.runs))
    has_no_ranks = ranks == {frozenset({None})}
    expected = recorded_launches(profile) or (len(profile.sources) if has_no_ranks else len(side.runs))
    return len(ranks) == 1 and len(side.runs) == expected


def _ranks_in(tallies: list[Tally]) -> _Ranks:
    """Return the ranks that made these calls, or only None where no call has a rank."""
    ranks: _Ranks = frozenset(context.rank for context in contexts_of(tallies))
    return ranks - {None} or frozenset({None})


def _fastest_first(tallies: list[Tally]) -> tuple[object, ...]:
    """A sort key for files. Their content breaks ties, as the order in which they came is that of their names."""
    content = [(tally.shape.sort_key(), tally.calls, tally.time_ns, tally.context.region or "") for tally in tallies]
    return Group(tallies).time_ns, sorted(content)
