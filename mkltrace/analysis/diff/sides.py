"""The sides of a comparison. Times are noisy, so for the time gate a side may be several runs of one program.

The files of a folder may as well be the parts of one run, such as the logs of its ranks. Those are added up.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from mkltrace.analysis.diff.gate import Gate
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Shape
from mkltrace.model.tally import Tally, by_name, group_by, partition
from mkltrace.patterns import regex

_NUMBERED_PROCESS = regex(rb"""(?i)     # rank3.log, 1/rank.03/stdout, worker-2.log, out.3
    (?<! [a-z] ) (?: rank | proc | process | pid | task | worker | gw | node ) [-_.]? \d+
    | (?: out | stdout ) \. \d+ $
""")
_MIN_SHARED_TIME = 0.9  # of each rerun, in shapes that all of them have


class Amount(NamedTuple):
    calls: int = 0
    time_ns: int | None = None
    flops: int | None = None

    @classmethod
    def of(cls, tallies: Iterable[Tally]) -> "Amount":
        calls = time_ns = timed = 0
        flops = None
        for tally in tallies:  # there may be a million rows, and a Group for each is slow
            calls += tally.calls
            timed += tally.timed
            time_ns += tally.time_ns
            if tally.shape.flops is not None and tally.context.did_its_work:
                flops = (flops or 0) + tally.shape.flops * tally.calls
        return cls(calls, time_ns if timed else None, flops)


class Side(NamedTuple):
    profile: Profile
    runs: list[list[Tally]]

    @property
    def fastest_run(self) -> list[Tally]:
        if len(self.runs) == 1:  # spares a pass over a million tallies
            return self.runs[0]
        return min(self.runs, key=lambda run: sum(tally.time_ns for tally in run))

    @property
    def total(self) -> Amount:
        """Of its fastest run."""
        return Amount.of(self.fastest_run)

    def amount_of(self, name: str) -> Amount:
        """Of one routine in its fastest run."""
        return Amount.of(tally for tally in self.fastest_run if tally.shape.name == name)

    def best_times_ns(self) -> dict[str, int]:
        """By routine name. Noise only ever adds time, so the best run of each is the truest."""
        best: dict[str, int] = {}
        for run in self.runs:
            for name, group in group_by(run, by_name).items():
                if group.timed:
                    best[name] = min(best.get(name, group.time_ns), group.time_ns)
        return best


def calls_by_shape(tallies: list[Tally]) -> Counter[Shape]:
    calls: Counter[Shape] = Counter()
    for tally in tallies:
        calls[tally.shape] += tally.calls
    return calls


def sides_of(base: Profile, new: Profile, gate: Gate) -> tuple[Side, Side]:
    """Decided for both at once, so that the sum of one side's files is not set against one of the other's."""
    if gate.checks_time:
        base_files, new_files = _by_file(base), _by_file(new)
        if _may_be_reruns(base_files) and _may_be_reruns(new_files):
            return Side(base, list(base_files.values()) or [[]]), Side(new, list(new_files.values()) or [[]])
    return Side(base, [base.tallies]), Side(new, [new.tallies])


def _by_file(profile: Profile) -> dict[str, list[Tally]]:
    return partition(profile.tallies, lambda tally: tally.context.file or "")


def _may_be_reruns(files: dict[str, list[Tally]]) -> bool:
    """They may also be ranks that do equal work, which is why both sides must have equally many."""
    if len(files) < 2:
        return True
    rank_sets = {frozenset(tally.context.rank for tally in tallies) for tallies in files.values()}
    if len(rank_sets) > 1 or _are_named_after_processes(files):
        return False
    return _make_the_same_calls(list(files.values()))


def _are_named_after_processes(names: Iterable[str]) -> bool:
    processes = {tuple(_NUMBERED_PROCESS.findall(name.encode(errors="replace"))) for name in names}
    return len(processes) > 1


def _make_the_same_calls(files: list[list[Tally]]) -> bool:
    shared = {tally.shape for tally in files[0]}
    for tallies in files[1:]:
        shared.intersection_update(tally.shape for tally in tallies)
    for tallies in files:
        shared_ns = sum(tally.time_ns for tally in tallies if tally.shape in shared)
        if shared_ns < _MIN_SHARED_TIME * sum(tally.time_ns for tally in tallies):
            return False
    return True
