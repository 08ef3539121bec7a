"""The columns that many tables share, and how their cells name a site or a share."""

from mkltrace.analysis.fields import FieldValue
from mkltrace.analysis.sites import Site, main_function, source_text_at
from mkltrace.analysis.stats import Stats
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Shape
from mkltrace.model.tally import Group
from mkltrace.reports.document import Cell, Column, Table, Unit
from mkltrace.text import shorten
from mkltrace.units import duration, plural

ROUTINE = Column("name", "Routine")
ARGUMENTS = Column("args", "Arguments")
OPERANDS = Column("operands", "Operands")
SITE = Column("site", "Site")
FUNCTION = Column("function", "Function")
SOURCE_TEXT = Column("source_text", "Source", Unit.CODE)
MAIN_ROUTINE = Column("name", "Mainly")
REGION = Column("region", "Region")
WALL_TIME = Column("wall_ns", "Wall time", Unit.NS)
OUTSIDE_CALLS = Column("outside_ns", "Outside calls", Unit.NS)
BEFORE_AND_AFTER = (Column("base_ns", "Before", Unit.NS), Column("new_ns", "After", Unit.NS))
TIME_CHANGE = Column("change_ns", "Change", Unit.NS, is_change=True)

# One for each of analysis.figures.FIGURES.
FIGURE_COLUMNS = {
    "calls": Column("calls", "Calls", Unit.COUNT),
    "time": Column("time_ns", "Time", Unit.NS),
    "share": Column("share_percent", "%", Unit.PERCENT),  # `with_base_named` completes the heading
    "cumulative": Column("cumulative_percent", "Cum. %", Unit.PERCENT),
    "mean": Column("mean_ns", "Mean", Unit.NS),
    "stddev": Column("stddev_percent", "SD %", Unit.PERCENT),
    "min": Column("min_ns", "Min", Unit.NS),
    "median": Column("median_ns", "Median", Unit.NS),
    "p99": Column("p99_ns", "p99", Unit.NS),
    "max": Column("max_ns", "Max", Unit.NS),
    "flops": Column("flops", "Work", Unit.FLOPS),
    "gflops": Column("gflops", "GFLOP/s", Unit.RATE),
    "covered": Column("covered_percent", "% of time rated", Unit.PERCENT),
    "gbs": Column("gbs", "GB/s", Unit.RATE),
    "bytes": Column("bytes", "Bytes", Unit.BYTES),
    "nonzero": Column("nonzero_percent", "% non-zero", Unit.RATE),  # with three digits, as it may be 0.02
}
_SHARES = (FIGURE_COLUMNS["share"], FIGURE_COLUMNS["cumulative"])

# Beside a site they only help to recognize it. A C++ name or a generated line can run to thousands of letters.
_FUNCTION_WIDTH = 32
_TEXT_WIDTH = 72


def with_base_named(table: Table, stats: Stats) -> Table:
    """Return the table with its shares headed `% of wall` or `% of calls`."""
    base = "wall" if stats.wall_ns else "calls"
    columns = [
        each._replace(heading=f"{each.heading} of {base}") if each in _SHARES else each for each in table.columns
    ]
    return table._replace(columns=columns)


def name_of_base(stats: Stats) -> str:
    if not stats.wall_ns:
        return "the time in calls"
    return "the wall time of all ranks" if stats.rank_count > 1 else "the wall time"


def describe_share(time_ns: float, stats: Stats) -> str:
    """Return such as `165 ms, 31.7% of the wall time`, with the digits that a table has."""
    return f"{duration(time_ns)}, {stats.share_percent(time_ns) or 0:,.1f}% of {name_of_base(stats)}"


def describe_site(site: Site) -> str:
    """Return such as `solve.py:12 in fit (3 calls, 36.0 ms)`."""
    place = f"{site.name} in {shorten(site.function, _FUNCTION_WIDTH)}" if site.function else site.name
    via = f" via {site.via}" if site.via else ""
    time = f", {duration(site.time_ns)}" if site.time_ns else ""  # a call that never returned has none
    return f"{place}{via} ({plural(site.calls, 'call')}{time})" if site.calls else f"{place}{via}"


def describe_calls_at(site: str, name: str, calls: int, profile: Profile) -> str:
    """Return such as `DPOTRF at solve.py:12 (9 calls): factor = cholesky(gram)`. The site may be empty."""
    place = f"{name} at {site}" if site else name
    fact = f"{place} ({plural(calls, 'call')})"
    source_text = source_cell(site, profile)
    return f"{fact}: {source_text}" if source_text else fact


def operands_cell(shape: Shape) -> str | None:
    """Return such as `a=400x300 x=300 y=400`."""
    return " ".join(f"{name}={'x'.join(map(str, sizes))}" for name, sizes in shape.operands.items()) or None


def source_cell(site: FieldValue, profile: Profile) -> str | None:
    return short_source(source_text_at(site, profile))


def short_source(text: str | None) -> str | None:
    return text and shorten(text, _TEXT_WIDTH)


def function_cell(group: Group) -> Cell:
    return short_function(main_function(group))


def short_function(function: str | None) -> str | None:
    return function and shorten(function, _FUNCTION_WIDTH)
