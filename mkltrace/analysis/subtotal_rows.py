"""The rows of --by rank or --by file in a job so large that only subtotals tell its origins."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from mkltrace.analysis.fields import FieldValue, by_fields, needs_origin
from mkltrace.analysis.study import Study
from mkltrace.analysis.tables import TableOptions, top_keys
from mkltrace.model.shape import value_order
from mkltrace.model.subtotals import Subtotal, SubtotalGroup, combine_subtotals, is_large
from mkltrace.model.tally import Group, Tally

Values: TypeAlias = tuple[FieldValue, ...]  # one for each field of --by

NOTE_ON_RATES = (
    "The job is too large to keep the shapes of each file and rank, so these rows have no GB/s, and no GFLOP/s where "
    "short calls or start-up could distort it."
)
_MAX_DOUBTFUL_SHARE = 0.05  # of a time, that may be start-up or near the timer floor
_SPARE_CANDIDATES = 5_000  # rows that may pile up before those without a chance are dropped


class Breakdown(NamedTuple):
    groups: Mapping[Values, Group]  # at least those to show
    row_count: int  # in all
    whole: Group


def break_down_subtotals(subtotals: list[Subtotal], study: Study, options: TableOptions) -> Breakdown:
    """A Group for each routine of each rank would take more memory than all else, so only the top ones are kept."""
    rate_check = _RateCheck(subtotals, study)
    candidates: dict[Values, Group] = {}
    count = cutoff_ns = 0
    for rows in _rows_of_each_origin(subtotals, options.by):
        count += len(rows)
        for values, own in rows.items():
            if not cutoff_ns or sum(subtotal.tally.time_ns for subtotal in own) >= cutoff_ns:
                candidates[values] = SubtotalGroup(own, rate_check.rated_among(own))
        if options.limit and len(candidates) > options.limit + _SPARE_CANDIDATES:
            candidates = {values: candidates[values] for values in top_keys(candidates, study, options, value_order)}
            if options.sort == "time":  # the usual case, in which most rows then need no Group at all
                cutoff_ns = min(group.time_ns for group in candidates.values())
    return Breakdown(candidates, count, whole=SubtotalGroup(subtotals, rated=[]))


def _rows_of_each_origin(subtotals: list[Subtotal], fields: tuple[str, ...]) -> Iterator[dict[Values, list[Subtotal]]]:
    origin_of = by_fields([field for field in fields if needs_origin([field])])
    by_origin: defaultdict[Values, list[Subtotal]] = defaultdict(list)
    for _, neighbours in groupby(subtotals, attrgetter("tally.context")):
        own = list(neighbours)
        by_origin[origin_of(own[0].tally)] += own

    values_of = by_fields(fields)
    for own in by_origin.values():
        rows = defaultdict(list)
        for subtotal in own:
            rows[values_of(subtotal.tally)].append(subtotal)
        yield rows


class _RateCheck:
    """A rate omits start-up and calls near the timer floor. A subtotal has them summed in, so they must be few."""

    def __init__(self, subtotals: list[Subtotal], study: Study) -> None:
        self._rates = study.rates
        self._ratable_names = _names_with_few_doubtful_calls(subtotals, study)
        self._start_up_ns: defaultdict[str, float] = defaultdict(float)  # in one process, by the routine's name
        for start_up in study.start_ups:
            shape, first = start_up.tally.shape, start_up.first
            if is_large(shape):
                self._start_up_ns[shape.name] += first.time_ns / first.calls

    def rated_among(self, subtotals: list[Subtotal]) -> list[Subtotal]:
        """None at all if much is in doubt, as the rate of the rest could be far from that of the row."""
        rated = []
        rated_ns = doubtful_ns = 0
        for subtotal in combine_subtotals(subtotals):  # their pieces depend on how the files were read
            tally = subtotal.tally
            if not subtotal.is_ratable or self._rates.is_near_floor(tally):
                continue
            if self._is_doubtful(tally):
                doubtful_ns += tally.time_ns
            else:
                rated.append(subtotal)
                rated_ns += tally.time_ns
        return rated if doubtful_ns <= _MAX_DOUBTFUL_SHARE * rated_ns else []

    def _is_doubtful(self, tally: Tally) -> bool:
        name = tally.shape.name
        may_be_start_up = self._start_up_ns[name] > _MAX_DOUBTFUL_SHARE * tally.time_ns
        return may_be_start_up or tally.untimed > 0 or name not in self._ratable_names


def _names_with_few_doubtful_calls(subtotals: list[Subtotal], study: Study) -> set[str]:
    """The job's shapes tell how much of a routine's time a rate should leave out."""
    ratable_ns: Counter[str] = Counter()
    for subtotal in subtotals:
        if subtotal.is_ratable:
            ratable_ns[subtotal.tally.shape.routine.name] += subtotal.tally.time_ns
    rated_ns: Counter[str] = Counter()
    for routine, group in study.routines.items():
        rated_ns[routine.name] += study.rates.rated_time_ns(group)
    return {name for name, time_ns in ratable_ns.items() if rated_ns[name] >= (1 - _MAX_DOUBTFUL_SHARE) * time_ns}
