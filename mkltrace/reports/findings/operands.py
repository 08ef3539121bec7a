"""The words of the rules that rest on operands."""

from collections.abc import Callable

from mkltrace.analysis.advice.finding import Finding
from mkltrace.analysis.advice.operands import Proof, real_name, sight_of
from mkltrace.analysis.advice.savings import is_a_driver, is_real_tridiagonal, problem_of
from mkltrace.analysis.ranking import costliest_shape
from mkltrace.analysis.stats import Stats
from mkltrace.model.sight import IDENTITY, Sight, Structure
from mkltrace.model.tally import Group, by_name, group_by
from mkltrace.reports.findings import cures
from mkltrace.reports.findings.callers import FORTRAN, C, Caller
from mkltrace.reports.findings.cures import Cure
from mkltrace.reports.findings.words import Words
from mkltrace.units import duration, plural, three_digits

# Their callers have the factors already, or solve nothing.
_GAIN_NOTHING_BY_FACTORS = {"lu_factor", "cho_factor", "cholesky_banded", "lu", "inv", "det", "slogdet"}


def suspected_calls(finding: Finding) -> int:
    return sum(proof.suspected for proof in finding.evidence if isinstance(proof, Proof))


def _seen(finding: Finding, what: str, stats: Stats) -> str:
    """Return such as `At least 9 of 40 calls had ... That took 90 ms, with n=600.`, and what is only suspected."""
    others = group_by(finding.calls.tallies, by_name)
    calls = others.pop(finding.name)
    proofs = [proof for proof in finding.evidence if isinstance(proof, Proof) and proof.name == finding.name]
    all_calls = max(sum(proof.calls for proof in proofs), calls.calls)
    count = plural(calls.calls, "call") if all_calls == calls.calls else f"{calls.calls:,} of {all_calls:,} calls"
    if any(proof.is_cut_short for proof in proofs):
        count = f"At least {count}"
    top = costliest_shape(calls, stats)
    link = "with" if top.calls == calls.calls else "led by"
    sentence = f"{count} {what}. That took {duration(calls.time_ns)}, {link} {top.tallies[0].shape.describe()}."
    if others:
        besides = Group.union(others.values())
        sentence += f" So did {plural(besides.calls, 'call')} of {', '.join(others)} ({duration(besides.time_ns)})."
    if suspected := sum(proof.suspected for proof in proofs):
        sentence += f" The stake also counts {plural(suspected, 'suspect')}, which `--operands all` would check."
    return sentence


def _in_a_package(caller: Caller, how: str) -> str | None:
    return caller.package and f"The cure lies in how {caller.package} is used: {how}."


def _first_sight(finding: Finding) -> Sight:
    return sight_of(finding.calls.tallies[0])


def _repeated_factorization(finding: Finding, stats: Stats) -> Words:
    caller = Caller.of(finding)
    operation = caller.shape.routine.operation
    factors = caller.pick(cures.LEAST_SQUARES if "ls" in operation else cures.FACTORS.get(operation[:2], cures.LU))
    remedy = "Compute it once, outside the loop, and keep the result."
    if is_a_driver(caller.shape) and IDENTITY not in _first_sight(finding).proven:
        remedy = f"Factor it once, and solve with the factors each time: {factors}."
    elif operation.endswith("trf") and not caller.functions & _GAIN_NOTHING_BY_FACTORS:
        remedy = f"Factor it once, outside the loop, and keep the factors for every solve: {factors}."
    in_a_package = _in_a_package(caller, "build or fit its object once and keep it, or pass all points in one call")
    return _seen(finding, "had exactly the matrix of an earlier call", stats), in_a_package or remedy


def _repeated_product(finding: Finding, stats: Stats) -> Words:
    in_a_package = _in_a_package(Caller.of(finding), "call it once for the same data, and keep what it returns")
    return (
        _seen(finding, "had exactly the inputs of an earlier call", stats),
        in_a_package or "Compute it once, outside the loop, and keep the result.",
    )


def _explicit_inverse(finding: Finding, stats: Stats) -> Words:
    caller = Caller.of(finding)
    has_the_identity = IDENTITY in _first_sight(finding).proven
    if has_the_identity and "inv" not in caller.functions:
        remedy = "pass what it multiplies as the right-hand side, in place of the identity"
    else:
        matrix_type = caller.shape.routine.operation[:2]
        python = "scipy.linalg.cho_solve" if matrix_type == "po" else "numpy.linalg.solve(a, b) for inv(a) @ b"
        solver = caller.pick(Cure(f"?{matrix_type.upper()}TRS with the factors", python, "solve(a, b)", "a \\ b"))
        remedy = f"do without it: {solver}"
    what = "solved for the identity, which gives an inverse" if has_the_identity else "formed an inverse"
    return _seen(finding, what, stats), f"Unless you need the inverse's own elements, {remedy}."


def _structured_matrix(finding: Finding, stats: Stats) -> Words:
    caller, sight = Caller.of(finding), _first_sight(finding)
    structure = sight.structure
    assert structure
    matrix = f"{structure.operand.upper()} {_describe_structure(structure, sight.nonzero_ppm)}"
    is_always_so = all(sight_of(tally).structure == structure for tally in finding.calls.tallies)
    what = f"had a dense array for a matrix with many zeros: {'' if is_always_so else 'in the costliest, '}{matrix}"

    problem = problem_of(caller.shape)
    cure = cures.STRUCTURES.get((problem, structure.form))
    if structure.form == "banded" and is_real_tridiagonal(caller.shape, structure):
        cure = cures.STRUCTURES.get((problem, "tridiagonal"), cure)
    if sight.nonzero_ppm == 0:
        remedy = "Leave the call out, or find out why that matrix is zero."
    elif not cure:
        remedy = "Keep only the diagonal: the result follows from it, element by element."
    else:
        remedy = f"Build it in that form from the start, and use {caller.pick(cure)}."
        if (problem, structure.form) == ("system", "sparse"):
            remedy += " The gain depends on how much the factors fill in."
    in_a_package = _in_a_package(caller, "pass it a sparse matrix or only the diagonal, where it accepts one")
    return _seen(finding, what, stats), in_a_package or remedy


def _describe_structure(structure: Structure, nonzero_ppm: int | None) -> str:
    if structure.form == "sparse":
        return f"was {three_digits(nonzero_ppm / 10_000)}% non-zero" if nonzero_ppm else "was all zero"
    if structure.form != "banded":
        return f"was {structure.form}"
    if structure.below == structure.above == 1:
        return "was tridiagonal"
    return (
        f"was banded, with at most {plural(structure.below, 'diagonal')} below the main one and {structure.above} above"
    )


def _real_as_complex(finding: Finding, stats: Stats) -> Words:
    caller = Caller.of(finding)
    routine = caller.spelled(real_name(caller.shape))
    how = (
        f"and call {routine}"
        if caller.language in (FORTRAN, C)
        else f"({caller.pick(cures.REAL_PART)}), so that {routine} runs"
    )
    return (
        _seen(finding, "had complex operands whose imaginary parts were all zero", stats),
        _in_a_package(caller, "pass it real arrays") or f"Keep the arrays real {how}: about a quarter of the work.",
    )


def _gemv_loop(finding: Finding, stats: Stats) -> Words:
    caller = Caller.of(finding)
    return (
        _seen(finding, "had the matrix of the call before, and a vector that did not depend on its result", stats),
        _in_a_package(caller, "pass all points in one call")
        or f"Stack the vectors, and make {caller.pick(cures.STACKED)}.",
    )


def _subnormal_operands(finding: Finding, stats: Stats) -> Words:
    return (
        _seen(finding, "had subnormal inputs, and took at least twice as long as other calls of their shape", stats),
        f"Rescale the data, or set negligible values to zero: {Caller.of(finding).pick(cures.FLUSH)}.",
    )


def _non_finite(finding: Finding, stats: Stats) -> Words:
    caller, seen, calls = Caller.of(finding), _first_sight(finding).non_finite, finding.calls
    assert seen
    value = f"{'a NaN' if seen.is_nan else 'an Inf'} in {seen.operand.upper()}"
    if len(sizes := caller.shape.operands.get(seen.operand, ())) == 2:  # a script has other names for its arrays
        value += f" ({sizes[0]}x{sizes[1]})"
    check = caller.pick(cures.IS_FINITE)
    event, remedy = {
        "received": (f"received {value}", f"Look at what computes this line's inputs, and test them with {check}."),
        "made": (f"made {value} from finite inputs", "Look for an overflow, or a matrix that is nearly singular."),
        "returned": (f"returned {value}, which it either made or received", f"Test this line's inputs with {check}."),
    }[seen.passage]
    if caller.package:
        remedy = f"Test this line's inputs and its result with {check}. If both pass, {caller.package} has handled it."
    evidence = f"A call ({caller.shape.describe()}) {event}."
    if calls.untimed:
        evidence += " It never returned." if calls.calls == 1 else f" {plural(calls.untimed, 'call')} never returned."
    if seen.is_surely_first:
        evidence += " No earlier call of its process had one."
    else:
        evidence += " It is the first that was seen, but earlier calls went unchecked: `--operands all` checks each."
    if calls.calls > 1:
        evidence += f" {calls.calls:,} processes met their first at this line."
    return evidence, remedy


WORDS: dict[str, Callable[[Finding, Stats], Words]] = {
    "non-finite": _non_finite,
    "repeated-factorization": _repeated_factorization,
    "repeated-product": _repeated_product,
    "explicit-inverse": _explicit_inverse,
    "structured-matrix": _structured_matrix,
    "real-as-complex": _real_as_complex,
    "gemv-loop": _gemv_loop,
    "subnormal-operands": _subnormal_operands,
}
