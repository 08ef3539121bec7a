"""Which growth in a routine's work is paid for by routines that do less, as when a cheaper one takes over a job.

Any saving pays for a new routine, and for copies. A routine that was there before must be paid for by routines for its
own job, so that a faster solver hides no product that has doubled.
"""

from collections.abc import Iterable
from typing import NamedTuple

from mkltrace.analysis.diff.rows import Row
from mkltrace.model.tally import Tally
from mkltrace.routines.problems import problem_of

# By the names of routines/problems.py. Any other problem is a job of its own.
_PROBLEMS_BY_JOB = {
    "products": "matrix product, rank-2k update, matrix-vector product, rank-1 update",
    "linear systems": "linear system, triangular factors, solve with factors, inverse from factors, condition number, "
    "norm, trsm, trsv, trtrs, trtri, least squares, QR factors, Q from reflectors, product with Q",
    "spectra": "eigenvalues, generalized eigenvalues, tridiagonal form, tridiagonal eigenvalues, Schur form, "
    "generalized Schur form, singular values, bidiagonal singular values",
}
_JOBS = {problem: job for job, problems in _PROBLEMS_BY_JOB.items() for problem in problems.split(", ")}

# The FLOPs that a core is taken to do while it moves a byte. It is a round figure, so that no verdict needs a machine.
_FLOPS_PER_BYTE = 1


class _Cost(NamedTuple):
    flops: float = 0
    double_flops: float = 0  # one in single precision counts half, as a core does twice as many of those
    bytes: float = 0

    @classmethod
    def of(cls, tallies: list[Tally]) -> "_Cost":
        return cls.sum(map(cls._of_tally, tallies))

    @classmethod
    def sum(cls, costs: Iterable["_Cost"]) -> "_Cost":
        return cls(*map(sum, zip(*costs)))

    @classmethod
    def _of_tally(cls, tally: Tally) -> "_Cost":
        shape = tally.shape
        if shape.routine.is_query:
            return cls()
        flops = (shape.flops or 0) * tally.calls
        weight = 1 if shape.real_precision == "double" else 0.5
        return cls(flops, weight * flops, (shape.operand_bytes or 0) * tally.calls)

    @property
    def time_in_flops(self) -> float:
        """A roofline estimate of the time: that of the arithmetic or of the memory traffic, whichever is longer.

        FLOPs alone would miss a loss. One DGEMV for each column has the FLOPs of one DGEMM, but reads the matrix anew
        each time.
        """
        return max(self.double_flops, _FLOPS_PER_BYTE * self.bytes)


def paid_for(grown: list[Row], shrunk: list[Row], tolerance_percent: float) -> list[Row]:
    """Return those of the grown rows that the shrunk ones pay for. All rows are of one place, such as a region."""

    def is_covered(growing: list[Row], saving: list[Row]) -> bool:
        added = _Cost.sum(_excess(row.sides[1], row.sides[0]) for row in growing)
        saved = _Cost.sum(_excess(row.sides[0], row.sides[1], at_least=True) for row in saving)
        margin = 1 + tolerance_percent / 100
        return added.flops <= margin * saved.flops and added.time_in_flops <= margin * saved.time_in_flops

    payable = [row for row in grown if _takes_any_saving(row)]
    others = [row for row in grown if not _takes_any_saving(row)]
    for job in set(map(_job_of, others)):
        of_the_job = [row for row in others if _job_of(row) == job]
        if is_covered(of_the_job, [row for row in shrunk if _job_of(row) == job]):
            payable += of_the_job
    return payable if payable and is_covered(payable, shrunk) else []


def _excess(runs: list[list[Tally]], other_runs: list[list[Tally]], at_least: bool = False) -> _Cost:
    """Return by how much one side's cost exceeds the other's. Where reruns disagree, that is the most, or the least."""
    costs, other_costs = sorted(map(_Cost.of, runs)), sorted(map(_Cost.of, other_runs))
    cost, other = (costs[0], other_costs[-1]) if at_least else (costs[-1], other_costs[0])
    return _Cost(*(max(own - others, 0) for own, others in zip(cost, other)))


def _takes_any_saving(row: Row) -> bool:
    base_runs, new_runs = row.sides
    is_new = not any(base_runs)
    return is_new or not any(tally.shape.flops for run in new_runs for tally in run)


def _job_of(row: Row) -> str:
    any_tally = next(tally for runs in row.sides for run in runs for tally in run)
    problem = problem_of(any_tally.shape.routine) or row.name
    return _JOBS.get(problem, problem)
