"""Read a saved profile or baseline back, trusting nothing in it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import Any, TypeAlias, cast

from msgspec import Raw
from msgspec.json import decode

from mkltrace.errors import InputError
from mkltrace.model import histogram
from mkltrace.model.diagnostics import FROM_BASELINE, NO_ATTAINABLE_RATES, SAVED_INCOMPLETE, Diagnostic, Severity
from mkltrace.model.events import Banner, Failure
from mkltrace.model.outside import Spot
from mkltrace.model.profile import (
    LOG,
    Attainable,
    Call,
    DamagedLine,
    FirstCalls,
    PackedSamples,
    Profile,
    Run,
    RunningCall,
)
from mkltrace.model.shape import Context, Shape, Value
from mkltrace.model.sight import STRUCTURED, NonFinite, Sight, Structure
from mkltrace.model.subtotals import SAVED_FIELDS, Subtotal, Subtotals, all_shapes_of
from mkltrace.model.tally import Group, Tally, combine
from mkltrace.routines.libraries import MKL, UNKNOWN_LIBRARY, routine_class
from mkltrace.routines.trivial import ALL_TRIVIAL
from mkltrace.storage import migrations, result_schema, schema
from mkltrace.storage.decoding import (
    WrongValue,
    check_version,
    inside,
    naming_damage,
    read_rows,
    with_surrogates_spelled_out,
)

Stacks: TypeAlias = Sequence[tuple[str, ...]]

# Far beyond any real value, but within what a float can hold.
_MAX_SUM = 2**256
_MAX_ARGUMENT = 10**40

_PLAIN_KEYS = tuple(key for key in schema.CONTEXT_KEYS if key not in ("stack", "sight"))
_CACHE_SIZE = 1 << 14  # the profiles of one job repeat their shapes, and the shapes of a profile their contexts


def load_profile(data: bytes, source: str) -> Profile:
    """Return the content of a profile, a baseline or a replay's result. Raises InputError if it is damaged."""
    data = with_surrogates_spelled_out(data)
    with naming_damage(data, "the saved profile"):
        header = decode(data, type=schema.Header)
        check_version(header)
        kind = header.get("kind", "profile")
        if kind == "replay":
            return _replay_result(decode(data, type=result_schema.ReplayRates), source)

        document: schema.ProfileFile | schema.BaselineFile
        if kind == "profile":
            document = decode(data, type=schema.ProfileFile)
            profile = _profile(document)
        elif kind == "baseline":
            document = decode(data, type=schema.BaselineFile)
            profile = _baseline(document, source)
        else:
            raise InputError(f"it is the result of mkltrace {kind:.20}, not a profile or a baseline")

    profile.seen_by = set(document.get("seen_by") or [LOG])
    profile.predates_python_ffts = document.get("predates_python_ffts", False)
    migrations.upgrade_profile(profile, document)
    if profile.complete and not document["complete"]:
        profile.diagnostics.add(SAVED_INCOMPLETE.of(source))
    return profile


def _replay_result(document: result_schema.ReplayRates, source: str) -> Profile:
    """Return a profile with only rates. It is no source of calls, so a replay that was cut short takes none away."""
    profile = Profile(attainable=_attainable(document.get("candidates", [])))
    if not profile.attainable:
        profile.diagnostics.add(NO_ATTAINABLE_RATES.of(name=source))
    return profile


def _attainable(rows: list[schema.RatesRow]) -> set[Attainable]:
    found = set()
    for row in rows:
        if rates := row.get("attainable"):
            release = f"{row['library']} {row.get('version') or ''}".strip()
            gflops = rates.get("gflops") or {}
            found.add(Attainable(release, row["threads"], gflops.get("double"), gflops.get("single"), rates.get("gbs")))
    return found


# Baselines


def _baseline(document: schema.BaselineFile, source: str) -> Profile:
    profile = empty_baseline(source)
    read_rows(document["shapes"], "shapes", schema.BaselineRow, partial(add_baseline_row, profile))
    profile.tallies = combine(profile.tallies)
    profile.baseline_processes = document.get("processes", 0)
    profile.damaged = document.get("damaged", 0)
    profile.diagnostics |= _diagnostics(document.get("diagnostics", []), source)
    return profile


def empty_baseline(source: str) -> Profile:
    return Profile(sources=[source], diagnostics={FROM_BASELINE.of()}, is_baseline=True)


def add_baseline_row(profile: Profile, row: schema.BaselineRow) -> None:
    library = row.get("library", UNKNOWN_LIBRARY)
    shape = shape_of({"name": row["name"], "library": library, "args": row["args"]})
    context = context_of(row, shape, library, stacks=[])
    if calls := row["calls"]:  # a row may have been edited to 0
        untimed = Tally(shape, context, calls, untimed=calls, time_ns=0, min_ns=0, max_ns=0, squares=0, histogram=b"")
        profile.tallies.append(untimed)
    if context.site and "source_text" in row:
        profile.source_lines[context.site] = row["source_text"]


# Profiles


def _profile(document: schema.ProfileFile) -> Profile:
    if "diagnostics" not in document and document["schema"] >= migrations.FIRST_WITH_DIAGNOSTICS:
        raise WrongValue("diagnostics", "is missing")
    profile = Profile(
        slowest_limit=document["slowest_limit"],
        sources=document["sources"],
        lines=document["lines"]["total"],
        damaged=document["lines"]["damaged"],
        damage=[DamagedLine(row["source"], row["line"], row["text"]) for row in document["damage"]],
        banners=Counter({_banner(row): row["count"] for row in document["banners"]}),
        failures=Counter({Failure(row["name"], row["message"]): row["count"] for row in document["errors"]}),
        runs=read_rows(document["runs"], "runs", schema.RunRow, _run),
        source_lines={row["site"]: row["text"] for row in document.get("source_lines", [])},
        attainable=_attainable(document.get("replayed", [])),
        diagnostics=_diagnostics(document.get("diagnostics", [])),
    )
    for created in document["creation"]:
        profile.creation.add(created["name"], created["calls"], _checked_sum(created["time_ns"], "creation"))
    for dropped in document["left_out"]:
        profile.left_out.add(dropped["option"], dropped["calls"], _checked_sum(dropped["time_ns"], "left_out"))
    for region in document.get("regions", []):
        profile.region_wall_ns[region["name"]] = _checked_sum(region["wall_ns"], "regions")
    _add_calls(profile, document)
    profile.outside = _outside(document.get("outside", []), document.get("stacks", []))
    return profile


def _outside(rows: list[schema.OutsideRow], stacks: Stacks) -> Counter[Spot]:
    times_ns: Counter[Spot] = Counter()
    for row in rows:
        for part in row["parts"]:
            if part["stack"] is not None and part["stack"] >= len(stacks):
                raise WrongValue("outside", "names a stack that is not among the stacks")
            stack = () if part["stack"] is None else stacks[part["stack"]]
            times_ns[Spot(row["site"], part["function"], stack, part["is_waiting"], part["loop"])] += part["time_ns"]
    return +times_ns


def _add_calls(profile: Profile, document: schema.ProfileFile) -> None:
    stacks = document.get("stacks", [])
    read_rows(document["shapes"], "shapes", schema.ShapeParts, partial(_add_tallies, profile.tallies, stacks))
    profile.tallies = combine(profile.tallies)
    _check_totals(profile.total, document, "shapes")
    if "subtotals" in document:
        profile.subtotals = _subtotals(document["subtotals"])
        _check_totals(Group([row.tally for row in profile.subtotals.rows]), document, "subtotals")
    profile.recount_rank_times()

    with inside("slowest[...]"):
        profile.slowest = [_call(row) for row in document["slowest"] + document["slowest_rest"]]
    with inside("running[...]"):
        profile.running = list(map(_running_call, document.get("running", [])))
    with inside("first_calls[...]"):
        _add_first_calls(profile, document.get("first_calls", []), stacks)
    if (trivial_parts := document.get("trivial_calls")) is not None:
        with inside("trivial_calls[...]"):
            profile.floor_tallies = [_tally(part, ALL_TRIVIAL, Context()) for part in trivial_parts]


def _check_totals(total: Group, document: schema.ProfileFile, key: str) -> None:
    if (total.calls, total.time_ns) != (document["calls"], document["time_ns"]):
        raise WrongValue(key, "do not add up to `calls` and `time_ns`")


def _add_tallies(tallies: list[Tally], stacks: Stacks, row: schema.ShapeParts) -> None:
    shape = shape_of(row)
    for index, part in enumerate(row["parts"]):
        try:
            for piece in _pieces(part):
                tallies.append(_tally(piece, shape, context_of(piece, shape, row["library"], stacks)))
        except WrongValue as wrong:
            raise WrongValue(f".parts[{index}]{wrong.key}", wrong.problem) from None
    if sum(part["calls"] for part in row["parts"]) != row["calls"]:
        raise WrongValue(".parts", "do not add up to its `calls`")


def _pieces(part: schema.PartInPieces) -> list[schema.Part]:
    if "pieces" not in part:
        return [part]
    if sum(piece["calls"] for piece in part["pieces"]) != part["calls"]:
        raise WrongValue(".pieces", "do not add up to its `calls`")
    return [cast("schema.Part", {**part, **piece}) for piece in part["pieces"]]


def _tally(part: schema.Part, shape: Shape, context: Context) -> Tally:
    calls, untimed, time_ns = part["calls"], part["untimed"], part["time_ns"]
    squares = _checked_sum(part["squares"], ".squares")
    timed = sum(count for _, count in part["histogram"])
    has_negative_variance = timed * squares < time_ns**2
    if not calls or timed != calls - untimed or has_negative_variance:
        raise WrongValue("", "has statistics that contradict each other")
    packed = _shared_histogram(tuple(part["histogram"]))
    return Tally(shape, context, calls, untimed, time_ns, part["min_ns"], part["max_ns"], squares, packed)


_shared_histogram = lru_cache(maxsize=1 << 12)(histogram.pack)  # shapes with one call have few different ones


def _subtotals(rows: list[Raw]) -> Subtotals:
    def subtotal(row: schema.SubtotalRow) -> Subtotal:
        shape = all_shapes_of(shape_of(row).routine)
        flops = row["total_flops"] and _checked_sum(row["total_flops"], ".total_flops")
        return Subtotal(_tally(row, shape, _context(row, row["library"], stacks=[])), flops)

    return Subtotals(read_rows(rows, "subtotals", schema.SubtotalRow, subtotal), SAVED_FIELDS)


def _add_first_calls(profile: Profile, rows: list[schema.FirstCallsRow], stacks: Stacks) -> None:
    contexts = profile.contexts if rows else set()
    for row in rows:
        shape = shape_of(row)
        context = context_of(row, shape, row["library"], stacks)
        first = FirstCalls(row["calls"], _checked_sum(row["time_ns"], ".time_ns"), row["opening_calls"])
        if context in contexts:
            profile.add_first_calls(shape, context, first)


def _call(row: schema.SlowestRow) -> Call:
    shape = shape_of(row)
    library = None if row["library"] == shape.routine.logged_by else row["library"]
    return Call(shape, row["time_ns"], row["source"], row["line"], row.get("region"), row.get("site"), library)


def _running_call(row: schema.RunningRow) -> RunningCall:
    place = row.get("site"), row.get("rank"), row.get("process"), row.get("thread")
    return RunningCall(shape_of(row), row["library"], row["elapsed_ns"], *place)


def _banner(row: schema.BannerRow) -> Banner:
    return Banner._make(map(row.get, Banner._fields))


def _run(row: schema.RunRow) -> Run:
    return Run(
        command=row["command"],
        rank=row.get("rank"),
        exit_code=row["exit_code"],
        wall_ns=row["wall_ns"],
        peak_memory_bytes=row["peak_memory_bytes"],
        history=PackedSamples(row["history"]),
        cpu_ns=row.get("cpu_ns"),
        waiting_ns=row.get("waiting_ns"),
        idle_ns=row.get("idle_ns"),
        call_cost_ns=row.get("call_cost_ns"),
        command_digest=row.get("command_digest"),
        outside_ns=row.get("outside_ns"),
        unreturned_ns=row.get("unreturned_ns", 0),
    )


def _diagnostics(rows: Iterable[schema.DiagnosticRow], source: str | None = None) -> set[Diagnostic]:
    return {Diagnostic(row["code"], Severity(row["severity"]), row["message"], source) for row in rows}


def _checked_sum(value: int, key: str) -> int:
    if value >= _MAX_SUM:
        raise WrongValue(key, "has a number that is too large")
    return value


# Shapes and contexts


def shape_of(row: schema.ShapeKeys) -> Shape:
    args = row["args"]
    values = tuple([tuple(value) if type(value) is list else value for value in args.values()])
    return _shape(row["library"], row["name"], tuple(args), values)


@lru_cache(maxsize=_CACHE_SIZE)
def _shape(library: str, name: str, arg_names: tuple[str, ...], values: tuple[Value, ...]) -> Shape:
    for arg_name, value in zip(arg_names, values):
        for item in value if isinstance(value, tuple) else (value,):
            if isinstance(item, int) and abs(item) >= _MAX_ARGUMENT:
                raise WrongValue(f".args.{arg_name}", "has a number that is too large")
    return routine_class(library, name).shape_of(name, dict(zip(arg_names, values)))


def context_of(row: schema.ContextKeys, shape: Shape, library: str, stacks: Stacks) -> Context:
    """Return the context of a row. As in a pass, it names the library only where the tracer found that."""
    is_traced_mkl = library == MKL and row.get("implementation")
    is_traced = is_traced_mkl or library != shape.routine.logged_by
    return _context(row, library if is_traced else None, stacks)


def _context(row: schema.ContextKeys, library: str | None, stacks: Stacks) -> Context:
    index = row.get("stack")
    if index is not None and index >= len(stacks):
        raise WrongValue(".stack", f"is {index}, and there is no such stack")
    stack = None if index is None else stacks[index]
    seen = row.get("sight")
    return _shared_context(tuple(map(row.get, _PLAIN_KEYS)), library, stack, None if seen is None else _sight(seen))


def _sight(keys: schema.SightKeys) -> Sight:
    if ("structure" in keys) != (STRUCTURED in keys.get("proven", ())):
        raise WrongValue(".sight", f"must have a `structure` exactly if {STRUCTURED} is proven")
    structure = Structure(**keys["structure"]) if "structure" in keys else None
    non_finite = NonFinite(**keys["non_finite"]) if "non_finite" in keys else None
    proven, suspected, refuted = keys.get("proven", ()), keys.get("suspected", ()), keys.get("refuted", ())
    is_whole, nonzero_ppm = keys.get("is_whole", False), keys.get("nonzero_ppm")
    return Sight(is_whole, proven, suspected, structure, nonzero_ppm, non_finite, refuted)


@lru_cache(maxsize=_CACHE_SIZE)
def _shared_context(
    values: tuple[Any, ...], library: str | None, stack: tuple[str, ...] | None, sight: Sight | None
) -> Context:
    """Return one object for equal contexts, as a million tallies may have the same."""
    return Context(**dict(zip(_PLAIN_KEYS, values)), library=library, stack=stack, sight=sight)
