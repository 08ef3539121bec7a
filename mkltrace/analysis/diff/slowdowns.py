"""The gate on time: the routines that got slower than it allows."""

from typing import NamedTuple

from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.diff.sides import Side


class Slowdown(NamedTuple):
    name: str
    base_ns: int
    new_ns: int


def slowdowns_between(base: Side, new: Side, gate: Gate) -> list[Slowdown]:
    """The largest first."""
    if not gate.checks_time:
        return []
    before_ns, after_ns = base.best_times_ns(), new.best_times_ns()
    slowdowns = []
    for name in before_ns.keys() & after_ns.keys():
        if gate.is_too_slow(before_ns[name], after_ns[name]):
            slowdowns.append(Slowdown(name, before_ns[name], after_ns[name]))
    slowdowns += _slow_newcomers(base, before_ns, after_ns, gate)
    return sorted(slowdowns, key=lambda slowdown: (slowdown.base_ns - slowdown.new_ns, slowdown.name))


def _slow_newcomers(base: Side, before_ns: dict[str, int], after_ns: dict[str, int], gate: Gate) -> list[Slowdown]:
    """Routines that the base never called may together take the time of those that are gone, as DGEMM for SGEMM."""
    base_names = {tally.shape.name for tally in base.profile.tallies}
    added_ns = {name: time_ns for name, time_ns in after_ns.items() if name not in base_names}
    freed_ns = sum(time_ns for name, time_ns in before_ns.items() if name not in after_ns)
    if not gate.is_too_slow(freed_ns, sum(added_ns.values())):
        return []
    least_named_ns = min(gate.slowdown_floor_ns, max(added_ns.values()))  # so at least the slowest is named
    return [Slowdown(name, 0, time_ns) for name, time_ns in added_ns.items() if time_ns >= least_named_ns]
