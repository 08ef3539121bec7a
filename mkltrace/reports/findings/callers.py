"""Who made a finding's calls, so that its cure is in their language and is not what they already do."""

from typing import NamedTuple

from mkltrace.analysis.advice.finding import Finding, package_of
from mkltrace.model.shape import Context, Shape
from mkltrace.model.stacks import frames_inside, function_and_site
from mkltrace.patterns import regex
from mkltrace.reports.findings.cures import Cure

PYTHON, R, JULIA, C, FORTRAN = "Python", "R", "Julia", "C", "Fortran"

# What gives each language away in a frame. An interpreter that is written in C comes before C.
_LANGUAGES = {
    PYTHON: regex(r"(?: \.py[wx]? | In\[\d+\] | cell[ ]\d+ | <stdin> | <string> ) : \d+ \)? $"),
    R: regex(r"\b libR \. so"),
    JULIA: regex(r"\b libjulia | \b libblastrampoline | \.jl : \d+"),
}
_C_FILE = regex(r"\. (?: c | cc | cpp | cxx | C | h | hh | hpp | cu ) : \d+ $")
_PRECISION_LETTERS = {"single": "S", "single complex": "C", "double complex": "Z"}
_COMPLEX_OPERATIONS = {"ORMQR": "UNMQR", "SBEVD": "HBEVD"}
_ROUTINE = regex(r"\? (\w+)")


class Caller(NamedTuple):
    """The costliest calls of a finding."""

    shape: Shape
    language: str  # Fortran where nothing tells, as LAPACK's own names are understood everywhere
    package: str | None
    functions: set[str | None]  # that the user's line led to

    @classmethod
    def of(cls, finding: Finding) -> "Caller":
        shape, context, *_ = finding.calls.tallies[0]
        functions = {function_and_site(frame)[0] for frame in frames_inside(context.site or "", context.stack or ())}
        return cls(shape, _language_of(context), package_of(context), functions)

    def pick(self, cure: Cure) -> str:
        text = {PYTHON: cure.python, R: cure.r, JULIA: cure.julia}.get(self.language, cure.lapack)
        return _ROUTINE.sub(lambda match: self.spelled(self._in_its_precision(match[1])), text)

    def _in_its_precision(self, operation: str) -> str:
        letter = _PRECISION_LETTERS.get(self.shape.precision or "", "D")
        if letter in "CZ":
            operation = _COMPLEX_OPERATIONS.get(operation, operation)
        return (letter if operation.isupper() else letter.lower()) + operation

    def spelled(self, routine: str) -> str:
        return routine.lower() if self.language == C else routine


def _language_of(context: Context) -> str:
    site = context.site or ""
    frames = site, *(context.stack or ())
    for language, sign in _LANGUAGES.items():
        if any(map(sign.search, frames)):
            return language
    return C if _C_FILE.search(site) else FORTRAN
