"""Batches and profiles as the tracer makes them, built by hand."""

from typing import NamedTuple

from mkltrace.aggregate.merge import merge
from mkltrace.aggregate.profiling import profile_of
from mkltrace.arrays import int_array
from mkltrace.files.sources import Hooks, Source
from mkltrace.logs.reader import read_batches
from mkltrace.model.batch import MISSING, Batch, Markers
from mkltrace.model.catalog import Catalog
from mkltrace.model.events import Banner, Marker, SourceLine
from mkltrace.model.options import MAX_SHAPES, IngestOptions
from mkltrace.model.profile import Run
from mkltrace.model.selection import Selection
from mkltrace.model.shape import Context, Shape
from mkltrace.model.sight import Sight
from mkltrace.routines.libraries import library_in
from tests.support import dot, gemm, line, only_call

OPENBLAS = "OpenBLAS 0.3.30"
SOURCE_LINES = {
    "solve.py:12": "gram = features.T @ features",
    "solve.py:13": "weights = np.linalg.inv(gram + ridge * identity) @ target",
    "solve.py:21": "error += residual @ residual",
}


class TracedCall(NamedTuple):
    shape: Shape
    context: Context
    time_ns: int
    start_ns: int


def call(log_line, site="solve.py:12", function="fit", start_ns=0, **context):
    """The call of that line of MKL's log, as the tracer tells it."""
    logged = only_call(log_line)
    stack = ("<module> (solve.py:30)", f"{function} ({site})") if site else None
    usual = Context(process=100, thread=0, threads=2, device="CPU", implementation=OPENBLAS, info=logged.context.info)
    whole = usual._replace(site=site, function=function if site else None, stack=stack)._replace(**context)
    whole = whole._replace(library=whole.implementation and library_in(whole.implementation))
    return TracedCall(logged.shape, whole, logged.time_ns, start_ns)


def batches_of(*batches, source="python solve.py", banner=None, source_lines=SOURCE_LINES):
    """Each of `batches` is a list of calls and markers."""
    catalog = Catalog(MAX_SHAPES, Selection())
    opening = [banner or Banner(OPENBLAS, isa="Haswell", threading="pthreads")]
    opening += [SourceLine(site, text) for site, text in source_lines.items()]
    first_line = 1
    for number, items in enumerate(batches, 1):
        calls = {offset: item for offset, item in enumerate(items) if not isinstance(item, Marker)}
        events = [(first_line, event) for event in opening] if number == 1 else []
        markers = [(offset, item) for offset, item in enumerate(items) if offset not in calls]
        tally_ids = [catalog.id_of(each.shape, each.context) for each in calls.values()]
        yield Batch(
            source,
            catalog,
            tally_ids=int_array(tally_ids),
            times_ns=int_array([each.time_ns for each in calls.values()]),
            line_offsets=int_array(list(calls)),
            rank_ids=int_array([]),
            stamps_ns=int_array([each.start_ns for each in calls.values()]),
            ranks=[None],
            first_line=first_line,
            line_count=len(items),
            markers=Markers.of(markers, int_array(calls)),
            events=events,
            starts_source=number == 1,
            ends_source=number == len(batches),
            is_traced=True,
        )
        first_line += len(items)


def traced(*calls, **about):
    """The profile of these calls and markers."""
    return profile_of(batches_of(calls, **about), IngestOptions())


def ridge_regression():
    """A small program with three sites. fixtures/sites.json is its profile."""
    product = call(gemm(400, 400, 2000, time="12.00ms"), "solve.py:12")
    inverse = call(line("DGESV(400,400,@,400,@,@,400,0)", "6.00ms"), "solve.py:13", sight=Sight(True, ("identity",)))
    weights = call(line("DGEMV(T,400,400,@,@,400,@,1,@,@,1)", "40.00us"), "solve.py:13")
    error = call(dot(2000, time="500ns"), "solve.py:21", "score")
    return traced(*[product, inverse, weights] * 3, *[error] * 300)


def as_if_live(blocks, clock_of_line, phase, consumers=()):
    """The profile of a log whose markers are stamped as they arrive, as the recorder stamps those of a program."""

    def stamped(batch):
        markers = batch.markers
        arrivals_ns = [clock_of_line(batch.first_line + offset) for offset in markers.line_offsets]
        own_ns = markers.stamps_ns or [MISSING] * len(arrivals_ns)
        stamps_ns = int_array(arrival if own == MISSING else own for own, arrival in zip(own_ns, arrivals_ns))
        clock_ns = clock_of_line(batch.first_line + batch.line_count)
        return batch._replace(markers=markers._replace(stamps_ns=stamps_ns), clock_ns=clock_ns)

    options = IngestOptions(phase=phase)
    batches = read_batches([Source("app.log", blocks)], options, Hooks(), None, None)
    return merge([profile_of(map(stamped, batches), options, consumers)])


def sampled(profile, outside_ns, rank=None):
    """The profile as that of a run, with these times outside calls by their spots."""
    profile.outside.update(outside_ns)
    wall_ns = profile.total.time_ns + profile.outside.total()
    profile.runs = [Run("python solve.py", rank, 0, wall_ns, 0, (), outside_ns=profile.outside.total())]
    return profile
