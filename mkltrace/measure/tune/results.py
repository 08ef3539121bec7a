"""Tell whether a program printed the same numbers as it does unchanged.

Lines are matched by their *form*, the text without its numbers. So the lines of several ranks may come in any order,
and an iteration may take more steps. A number is left out if it differs between unchanged runs, or if the words beside
it say that it is about the run: a coarse time can be equal twice by chance.
"""

import math
import os
import re
from collections.abc import Iterator, Sequence
from itertools import compress, pairwise
from typing import BinaryIO, NamedTuple, TypeAlias

from mkltrace.model.tuning import Compared, Tolerance
from mkltrace.patterns import regex
from mkltrace.text import decoded, shorten

DOUBLE, SINGLE = Tolerance(relative=1e-6, absolute=1e-9), Tolerance(relative=1e-3, absolute=1e-5)
END_LINES = 5000  # of a longer output, so many count at each end
_END_BYTES = 1 << 20
_LONGEST_LINE = 2000  # a longer one, such as a matrix in JSON, is taken word by word
_LABEL = 40  # the characters before a number that may say what it is
_COARSE_DIGITS = 4  # a time with more is not equal twice
_FALLING_ROWS, _FALL = 5, 100  # of a column that converges to zero: its least length, and its peak over its end
_SETTLED = 1e-3
_SHOWN = 100

_NUMBER = regex(
    r"""(?i) (?: [-+] | (?<! [\w.] ) )
    (?: (?P<mantissa> \d{1,300} (?: \. \d{0,300} )? | \. \d{1,300} )
        (?: [ed] (?P<exponent> [-+]? \d{1,3} ) | (?<= \d{4} ) (?P<bare> [-+] \d{3} ) \b )?  # Fortran: 0.1234-100
      | (?P<word> nan | inf (?: inity )? | true | false | (?-i: [TF] ) ) \b )
    """
)
_TRUTH = {"true": 1.0, "false": 0.0, "t": 1.0, "f": 0.0}
_MONTH = r"\b (?: jan | feb | mar | apr | may | jun | jul | aug | sep | oct | nov | dec ) [a-z]{0,6} \b"
_CLOCK_TIME = r"\d+ : [ \d]? \d : [ \d]? \d (?: [.,] \d+ )? | \b \d\d? : \d\d \b (?! \. )"
_STAMP = regex(
    rf"""(?i) \d{{4}} [-/] \d\d [-/] \d\d T? | \b \d\d? [/.] \d\d? [/.] \d{{4}} \b  # 2031-05-06, 06.05.2031
    | {_MONTH} [ ]+ \d\d? ,? [ ] (?: (?: {_CLOCK_TIME} ) [ a-z+\d]{{1,9}}? )? \d{{4}} \b  # May 6 10:11:12 UTC 2031
    | \b \d\d? [ -] {_MONTH} [ -] \d{{4}} \b  # 6 May 2031
    | {_CLOCK_TIME}
    | \b 0x [\da-f]+  # an address
    | (?<! [\w.] ) (?! \d+ [ed] [-+] ) (?= \d* [a-f] ) [\da-f]{{16,}} \b  # a hash, but not 1.2345678901234567e-05
    """
)
_NAMES_A_LIBRARY = regex(
    r"""(?i) openblas | (?<! [a-z] ) (?: (?: one )? mkl | blis ) (?! [a-z] )
    | netlib | reference [ ] (?: blas | lapack ) | lib \S+ \.so
    """
)
_SPEEDS = r"[kmgt]? flops? (?: /s )? | speed \w* | throughput | bandwidth"
_CLOCKS = r"\w* times? | timings? | timer | elapsed | took | duration | wall \w* | cpu | clock | seconds | secs?"
_COUNTERS = r"\w* threads? | cores? | cpus | pid | n? it (?: ers? | erations? )? | steps | cycles | calls"
# "Running times" or "cpu [s]", but not "step time energy"
_HEADS_TIMES = regex(rf"(?i) (?<! [a-z] ) (?: times | timings | timers? | wall \w* | cpu | {_SPEEDS} ) (?! [a-z] )")
# "elapsed_ms=", "Time for the solver:" or "done in", but not "time step:"
_BEFORE_A_MEASUREMENT = regex(
    rf"""(?i) (?<! [a-z] )
    (?: (?: {_CLOCKS} | {_SPEEDS} | memory | rss | timestamp | date | (?-i: d?t ) | [mun]s | [\[(_] s )
        (?: _ \w+ )? [^a-z]*
      | (?: {_CLOCKS} ) [ ] (?! step | average | dependent ) [^:=,;]* [:=] \s*  # time for the solver:
      | (?: taken | spent | (?: done | finished | completed | solved ) [ ] in ) \s*
    ) $"""
)
_UNITS = r"(?: milli | micro | m )? sec \w* | minutes? | hours? | [kmgt] i? b | it/s"
_AFTER_A_MEASUREMENT = regex(rf"\s* (?: [munµ]? s | (?i: {_UNITS} | {_SPEEDS} ) ) \b (?! \s* = )")
_BEFORE_A_COUNTER = regex(rf"(?i) (?<! [a-z] ) (?: {_COUNTERS} ) [^a-z]* $")
_AFTER_A_COUNTER = regex(  # but in "sum 12 threads 2" the word belongs to the next
    rf"(?i) \s* (?: {_COUNTERS} | min | h | d ) \b (?! [\s:=]* \d+ (?! [\d.] ) ) | m (?= \s? \d+ \. )"
)
_LABEL_OF_AN_ERROR = regex(r"(?i) res (?: id | \b ) | err | diff | delta | devia | accura | grad | conv | \| \|")
_PASSED = regex(r"(?i) \b passed \b")
_COMPLAINT = regex(r"(?i) \b (?: nan | error | illegal | fail (?: ed | ure )? | wrong | warning | not [ ] \w* ) \b")


class _Number(NamedTuple):
    value: float
    is_integer: bool
    is_coarse: bool
    last_digit: float  # what rounding may change it by
    is_an_error: bool  # by its label; anything small will do for one


class _Row(NamedTuple):
    text: str
    numbers: list[_Number | None]  # None for one that is left out


_Lines: TypeAlias = dict[str, list[_Row]]  # by their form


class Printout(NamedTuple):
    """The lines that a run printed."""

    lines: tuple[str, ...]
    is_cut: bool = False

    @classmethod
    def read(cls, file: BinaryIO) -> "Printout":
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        head = file.read(2 * _END_BYTES)
        if b"\0" in head:  # its digits are no numbers
            return cls(())
        lines = _split(head)
        if size > len(head):
            file.seek(-_END_BYTES, os.SEEK_END)
            first, last = _split(head[:_END_BYTES])[:-1], _split(file.read())[1:]
            return cls((*first[:END_LINES], *last[-END_LINES:]), is_cut=True)
        if len(lines) > 2 * END_LINES:
            return cls((*lines[:END_LINES], *lines[-END_LINES:]), is_cut=True)
        return cls(tuple(lines))


class Expected:
    """The numbers that all unchanged runs have printed alike."""

    def __init__(self, first: Printout, tolerance: Tolerance) -> None:
        self.tolerance = tolerance
        self._is_cut = first.is_cut
        self._lines = _parsed(first)
        self._forms = set(self._lines)  # also those that only some runs have
        self._known = {first}
        self._has_varying_reals = False

    @property
    def comparison(self) -> Compared:
        """What is compared. Numbers near zero are not counted, as a wrong result may be near zero too."""
        counted = [
            (number, row)
            for rows in self._lines.values()
            for row in rows
            for number in row.numbers
            if number and not abs(number.value) <= self._zero_for(number)
        ]
        reals = [(number, row) for number, row in counted if not number.is_integer]
        if self._has_varying_reals and not reals:  # what is left is rather sizes than results
            counted = []
        example = _quoted((reals or counted)[-1][1]) if counted else ""
        return Compared(len(counted), self.tolerance, END_LINES if self._is_cut else None, example)

    def learn(self, printout: Printout) -> None:
        """Leave out what this unchanged run has printed otherwise."""
        if printout in self._known:
            return
        self._known.add(printout)
        lines = _parsed(printout)
        self._forms |= lines.keys()
        self._lines = {form: self._steady(rows, lines[form]) for form, rows in self._lines.items() if form in lines}

    def difference(self, printout: Printout) -> str | None:
        """Return how that printout differs, or None if it has the same result."""
        if printout in self._known:
            return None
        lines = _parsed(printout)
        for form, rows in lines.items():
            if form not in self._forms and _COMPLAINT.search(rows[0].text) and not _is_about_the_run(rows[0]):
                return f"it printed {_quoted(rows[0])}"
        for form, rows in self._lines.items():
            if difference := self._difference_in(rows, lines.get(form, [])):
                return difference
        return None

    def _steady(self, rows: list[_Row], others: list[_Row]) -> list[_Row]:
        if len(rows) != len(others):  # only the ends correspond
            rows, others = rows[-1:], others[-1:]
        varies = [list(map(self._varies, row.numbers, other.numbers)) for row, other in zip(rows, others)]
        in_column = list(map(any, zip(*varies)))
        steady = []
        for row, in_row in zip(rows, varies):
            numbers = [
                None if itself or (neighbour and number and number.is_coarse) else number
                for number, itself, neighbour in zip(row.numbers, in_row, in_column)
            ]
            self._has_varying_reals |= any(each and not each.is_integer for each in compress(row.numbers, in_row))
            steady.append(row._replace(numbers=numbers))
        return steady

    def _varies(self, number: _Number | None, other: _Number | None) -> bool:
        if not (number and other):
            return False
        if number.is_integer and other.is_integer:  # such as the seconds since 1970
            return number.value != other.value
        return not self._is_close(number, other, self._zero_for(number))

    def _difference_in(self, rows: list[_Row], others: list[_Row]) -> str | None:
        """Compare the lines of one form."""
        compared = [row for row in rows if any(row.numbers)]
        if not compared:
            return None
        if not others:
            return f"it printed no line like {_quoted(compared[0])}"
        shorter, longer = sorted([len(rows), len(others)])
        peaks = [_peak_if_falling(column) for column in zip(*(row.numbers for row in rows))]
        if len(rows) > 1 and shorter != longer and (longer > 2 * shorter or not (any(peaks) or _has_settled(rows))):
            return f"it printed {len(others):,} lines like {_quoted(compared[0])}, not {len(rows):,}"

        pairs = list(zip(rows, others))
        if shorter != longer:  # an iteration of another length must still begin and end alike
            first = pairs[:1] if len(rows) > 1 else []
            pairs = [*first, (_without_progress(rows[-1], peaks), others[-1])]
        for row, other in pairs:
            if not all(map(self._agrees, row.numbers, other.numbers, peaks)):
                return f"it printed {_quoted(other)}, not {_quoted(row)}"
        return None

    def _agrees(self, number: _Number | None, other: _Number | None, peak: float) -> bool:
        if not (number and other):
            return True
        rounding = 1.01 * min(number.last_digit, other.last_digit)
        return self._is_close(number, other, max(self._zero_for(number), rounding, self.tolerance.relative * peak))

    def _is_close(self, number: _Number, other: _Number, absolute: float) -> bool:
        if math.isnan(number.value):
            return math.isnan(other.value)
        return math.isclose(number.value, other.value, rel_tol=self.tolerance.relative, abs_tol=absolute)

    def _zero_for(self, number: _Number) -> float:
        return self.tolerance.relative if number.is_an_error else self.tolerance.absolute


def _split(data: bytes) -> list[str]:
    lines = decoded(data).splitlines()
    return [part for line in lines for part in ([line] if len(line) <= _LONGEST_LINE else _words_of(line))]


def _words_of(line: str) -> Iterator[str]:
    return (word[:_LONGEST_LINE] for word in re.split(r"[\s,]+", line))


def _parsed(printout: Printout) -> _Lines:
    lines: _Lines = {}
    is_under_times = False  # a heading has named them, and no empty line has come since
    for text in printout.lines:
        if _NAMES_A_LIBRARY.search(text) and not _COMPLAINT.search(text):
            continue
        form, row = _parsed_line(text, is_under_times)
        lines.setdefault(form, []).append(row)
        if not row.numbers:
            is_under_times = bool(form) and (is_under_times or bool(_HEADS_TIMES.search(text)))
    for rows in lines.values():
        if len(rows[0].numbers) > 1 and all(row.numbers[0] and row.numbers[0].is_integer for row in rows):
            rows.sort(key=lambda row: row.numbers[0] or ())  # by rank; the steps of an iteration stay in order
    return lines


def _parsed_line(text: str, is_under_times: bool) -> tuple[str, _Row]:
    line = _STAMP.sub("@", text)
    labels: list[str] = []
    numbers: list[_Number | None] = []
    end, has_a_measurement = 0, False
    while match := _NUMBER.search(line, end):
        labels.append(line[end : match.start()])
        label = labels[-1][-_LABEL:]
        number = _number_of(match, label)

        unit = _AFTER_A_MEASUREMENT.match(line, match.end())
        is_a_share = has_a_measurement and line.startswith("%", match.end())
        is_labelled = _BEFORE_A_MEASUREMENT.search(label) and (number.is_coarse or number.is_integer)
        is_measured = unit or is_a_share or is_labelled or (is_under_times and number.is_coarse)
        has_a_measurement |= bool(is_measured)
        is_judged = number.is_an_error and _PASSED.search(line)  # by the program, whose word is part of the form
        if number.is_integer and not unit:
            unit = _AFTER_A_COUNTER.match(line, match.end())
        is_a_counter = number.is_integer and (unit or _BEFORE_A_COUNTER.search(label))

        numbers.append(None if (is_measured or is_a_counter or is_judged) and not match["word"] else number)
        end = (unit or match).end()  # a unit is no part of the form, as 900 ms may become 1.1 s
    form = "\0".join([*labels, line[end:]])
    return "".join(form.split()), _Row(text, numbers)


def _number_of(match: re.Match[str], label: str) -> _Number:
    is_an_error = bool(_LABEL_OF_AN_ERROR.search(label))
    if word := (match["word"] or "").lower():
        return _Number(_TRUTH[word] if word in _TRUTH else float(match[0]), word in _TRUTH, False, 0, is_an_error)
    mantissa, exponent = match["mantissa"], int(match["exponent"] or match["bare"] or 0)
    value = float(f"{'-' if match[0][0] == '-' else ''}{mantissa}e{exponent}")
    is_integer = mantissa.isdecimal() and not match["exponent"]
    decimals = len(mantissa.partition(".")[2])
    is_coarse = not is_integer and len(mantissa.replace(".", "").strip("0")) <= _COARSE_DIGITS
    last_digit = float(f"1e{exponent - decimals}") if decimals > 1 else 0  # 0.5 is more likely exact than rounded
    return _Number(value, is_integer, is_coarse, last_digit, is_an_error)


def _peak_if_falling(column: Sequence[_Number | None]) -> float:
    """Return the largest size in a column that converges to zero, as a residual does, or else 0."""
    sizes = [abs(number.value) for number in column if number and math.isfinite(number.value)]
    if len(sizes) < _FALLING_ROWS or _FALL * sizes[-1] > max(sizes):
        return 0
    falls = sum(later <= earlier for earlier, later in pairwise(sizes))
    return max(sizes) if falls > len(sizes) / 2 else 0


def _has_settled(rows: list[_Row]) -> bool:
    """Tell whether a number has stopped changing in the last two lines, as in an iteration and not in a list."""
    pairs = [(one, other) for one, other in zip(rows[-2].numbers, rows[-1].numbers) if one and other]
    return any(math.isclose(one.value, other.value, rel_tol=_SETTLED) for one, other in pairs if not one.is_integer)


def _without_progress(row: _Row, peaks: list[float]) -> _Row:
    """Return the last line of an iteration without its counters and residuals."""
    kept = [None if peak or not each or each.is_integer else each for each, peak in zip(row.numbers, peaks)]
    return row._replace(numbers=kept)


def _is_about_the_run(row: _Row) -> bool:
    return bool(row.numbers) and not any(row.numbers)


def _quoted(row: _Row) -> str:
    return f'"{shorten(" ".join(row.text.split()), _SHOWN)}"'
