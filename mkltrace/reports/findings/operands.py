"""The words of the rules that rest on operands."""

from collections.abc import Callable

from mkltrace.analysis.advice.finding import Finding
from mkltrace.analysis.advice.operands import Census, real_name, sight_of
from mkltrace.analysis.advice.savings import is_a_driver, is_real_tridiagonal, problem_of
from mkltrace.analysis.rates import is_memory_bound
from mkltrace.analysis.stats import Stats
from mkltrace.model.sight import IDENTITY, REPEATED, Sight, Structure
from mkltrace.model.tally import Group, Tally, by_name, group_by
from mkltrace.reports.findings import cures
from mkltrace.reports.findings.callers import FORTRAN, C, Caller
from mkltrace.reports.findings.words import NAMED, Words, describe_top_shape
from mkltrace.text import first_few
from mkltrace.units import duration, plural, three_digits

# Their callers have the factors already, or solve nothing.
_GAIN_NOTHING_BY_FACTORS = {"lu_factor", "cho_factor", "cholesky_banded", "lu", "inv", "det", "slogdet"}
# A script has other names for its arrays. Sizes would not help, as a shape has those of a row-major call swapped.
_ROLES = {
    ("gemm", "a"): "the left factor",
    ("gemm", "b"): "the right factor",
    ("gemv", "a"): "the matrix",
    ("gemv", "x"): "the vector",
}


def suspected_calls(finding: Finding) -> int:
    return sum(each.suspected for each in finding.evidence if isinstance(each, Census))


def _seen(finding: Finding, what: str, stats: Stats) -> str:
    """Return such as `At least 9 of 40 calls had ... That took 90 ms, with n=600.`, and what is only suspected."""
    others = group_by(finding.calls.tallies, by_name)
    calls = others.pop(finding.name)
    censuses = [each for each in finding.evidence if isinstance(each, Census) and each.name == finding.name]
    all_calls = max(sum(each.calls for each in censuses), calls.calls)
    count = plural(calls.calls, "call") if all_calls == calls.calls else f"{calls.calls:,} of {all_calls:,} calls"
    if any(each.is_cut_short for each in censuses):
        count = f"At least {count}"
    sentence = f"{count} {what}. That took {duration(calls.time_ns)}, {describe_top_shape(calls, stats)}."
    if others:
        besides = Group.union(others.values())
        sentence += f" So did {plural(besides.calls, 'call')} of {', '.join(others)} ({duration(besides.time_ns)})."
    suspected, refuted = sum(each.suspected for each in censuses), sum(each.refuted for each in censuses)
    if suspected and refuted:
        sentence += f" Of other suspects, {refuted:,} proved innocent, and `--operands all` would check {suspected:,}."
    elif suspected:
        sentence += f" The stake also counts {plural(suspected, 'suspect')}, which `--operands all` would check."
    return sentence


def _in_a_package(caller: Caller, how: str) -> str | None:
    return caller.package and f"The cure lies in how {caller.package} is used: {how}."


def _compute_it_once(finding: Finding, stats: Stats) -> str:
    """A line that only ever repeats has no loop to leave: the first call was elsewhere."""
    shape, context, *_ = finding.calls.tallies[0]
    of_the_shape = [tally for tally in stats.routines[shape.routine].tallies if tally.shape == shape]
    here = [tally for tally in of_the_shape if tally.context.site == context.site]
    elsewhere = sorted({tally.context.site or "" for tally in of_the_shape} - {context.site})
    if elsewhere and all(REPEATED in sight_of(tally).proven for tally in here):
        sites = ", ".join(first_few(elsewhere, NAMED))
        return f"Keep the result of the earlier call. That shape was also computed at {sites}."
    return "Compute it once, outside the loop, and keep the result."


def _first_sight(finding: Finding) -> Sight:
    return sight_of(finding.calls.tallies[0])


def _repeated_factorization(finding: Finding, stats: Stats) -> Words:
    caller = Caller.of(finding)
    operation = caller.shape.routine.operation
    factors = caller.pick(cures.LEAST_SQUARES if "ls" in operation else cures.FACTORS.get(operation[:2], cures.LU))
    remedy = _compute_it_once(finding, stats)
    if IDENTITY in _first_sight(finding).proven:
        remedy += f" If the inverse is only multiplied, keep the factors in its place: {factors}."
    elif is_a_driver(caller.shape):
        remedy = f"Factor it once, and solve with the factors each time: {factors}."
    elif operation.endswith("trf") and not caller.functions & _GAIN_NOTHING_BY_FACTORS:
        remedy = f"Factor it once, outside the loop, and keep the factors for every solve: {factors}."
    how = "build or fit its object once and keep it, or pass all points in one call"
    in_a_package = _in_a_package(caller, cures.REPEATS_IN_PACKAGES.get(caller.package or "", how))
    return _seen(finding, "had exactly the matrix of an earlier call", stats), in_a_package or remedy


def _repeated_product(finding: Finding, stats: Stats) -> Words:
    caller = Caller.of(finding)
    how = "call it once for the same data and keep what it returns, or pass all parameters in one call"
    in_a_package = _in_a_package(caller, cures.REPEATS_IN_PACKAGES.get(caller.package or "", how))
    return (
        _seen(finding, "had exactly the inputs of an earlier call", stats),
        in_a_package or _compute_it_once(finding, stats),
    )


def _explicit_inverse(finding: Finding, stats: Stats) -> Words:
    caller = Caller.of(finding)
    has_the_identity = IDENTITY in _first_sight(finding).proven
    if has_the_identity and "inv" not in caller.functions:
        remedy = "pass what it multiplies as the right-hand side, in place of the identity"
    else:
        matrix_type = caller.shape.routine.operation[:2]
        solver = cures.CHOLESKY_SOLVE if matrix_type == "po" else cures.SOLVE
        solver = solver._replace(lapack=f"?{matrix_type.upper()}TRS with the factors")
        remedy = f"do without it: {caller.pick(solver)}"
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
    is_only_factored = "trf" in caller.shape.routine.operation and "solve" not in caller.functions
    table_row = caller.shape.routine.operation[:2] if is_only_factored else problem
    cure = cures.STRUCTURES.get((table_row, structure.form))
    if is_only_factored and structure.form != "diagonal":
        cure = cure or cures.STRUCTURES.get((problem, structure.form))
    if structure.form == "banded" and is_real_tridiagonal(caller.shape, structure):
        cure = cures.STRUCTURES.get((table_row, "tridiagonal"), cure)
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
    sides = {"below": structure.below, "above": structure.above}
    widths = " and ".join(f"{plural(count, 'diagonal')} {side}" for side, count in sides.items() if count)
    return f"was banded, with at most {widths} the main one"


def _real_as_complex(finding: Finding, stats: Stats) -> Words:
    caller = Caller.of(finding)
    routine = caller.spelled(real_name(caller.shape))
    how = (
        f"and call {routine}"
        if caller.language in (FORTRAN, C)
        else f"({caller.pick(cures.REAL_PART)}), so that {routine} runs"
    )
    gain = "half the data" if is_memory_bound(caller.shape.routine) else "about a quarter of the work"
    return (
        _seen(finding, "had complex operands whose imaginary parts were all zero", stats),
        _in_a_package(caller, "pass it real arrays") or f"Keep the arrays real {how}: {gain}.",
    )


def _gemv_loop(finding: Finding, stats: Stats) -> Words:
    caller = Caller.of(finding)
    product = caller.pick(cures.STACKED)
    remedy = f"Stack the vectors, and make {product}. If the loop writes later ones, stack 16 at a time."
    return (
        _seen(finding, "had the matrix of the call before, and a vector that was ready beforehand", stats),
        _in_a_package(caller, "pass all points in one call") or remedy,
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
    if role := _ROLES.get((caller.shape.routine.operation, seen.operand)):
        value += f" ({role})"
    check = "isfinite" if caller.language == C else caller.pick(cures.IS_FINITE)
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
    if nan := next((each for each in finding.evidence if isinstance(each, Tally)), None):
        place = f" at {nan.context.site}" if nan.context.site else ""
        evidence += f" The first NaN that was seen came later, in {nan.shape.name}{place}."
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
