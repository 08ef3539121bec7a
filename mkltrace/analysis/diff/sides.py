"""One side of a comparison. Times are noisy, so for the time gate a side may be several runs of one program."""

from typing import NamedTuple

from mkltrace.analysis.diff.gate import Gate
from mkltrace.model.profile import Profile
from mkltrace.model.tally import Group, Tally, by_name, group_by, partition


class Amount(NamedTuple):
    calls: int = 0
    time_ns: int | None = None
    flops: int | None = None

    @classmethod
    def of(cls, group: Group) -> "Amount":
        return cls(group.calls, group.time_ns if group.timed else None, group.flops)


class Side(NamedTuple):
    profile: Profile
    runs: list[list[Tally]]

    @classmethod
    def of(cls, profile: Profile, gate: Gate) -> "Side":
        """Its files are runs if they all hold the same ranks; otherwise they are the parts of one run."""
        if gate.checks_time:
            files = list(partition(profile.tallies, lambda tally: tally.context.file).values())
            if len({_ranks_in(tallies) for tallies in files}) == 1:
                return cls(profile, runs=files)
        return cls(profile, runs=[profile.tallies])

    @property
    def total(self) -> Amount:
        """Of its fastest run."""
        amounts = [Amount.of(Group(run)) for run in self.runs]
        return min(amounts, key=lambda amount: amount.time_ns or 0)

    def best_times_ns(self) -> dict[str, int]:
        """By routine name. Noise only ever adds time, so the best run of each is the truest."""
        best: dict[str, int] = {}
        for run in self.runs:
            for name, group in group_by(run, by_name).items():
                if group.timed:
                    best[name] = min(best.get(name, group.time_ns), group.time_ns)
        return best


def _ranks_in(tallies: list[Tally]) -> frozenset[int | None]:
    return frozenset(tally.context.rank for tally in tallies)
