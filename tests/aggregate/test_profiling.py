"""A source of calls that is no log needs nothing but the model."""

from mkltrace.aggregate.profiling import profile_of
from mkltrace.arrays import int_array
from mkltrace.model.batch import Batch, Markers
from mkltrace.model.catalog import Catalog
from mkltrace.model.events import Marker
from mkltrace.model.options import IngestOptions, Window
from mkltrace.model.shape import Context
from mkltrace.routines.mkl import CpuRoutine


def test_batches_from_any_source_get_regions_filters_and_tallies():
    options = IngestOptions(window=Window(skip=1))
    catalog = Catalog(options.max_shapes, options.selection)
    dot = catalog.id_of(CpuRoutine.shape_of("DDOT", {"n": 100}), Context())
    line_offsets = int_array([0, 1, 3])
    batch = Batch(
        source="tracer",
        catalog=catalog,
        tally_ids=int_array([dot, dot, dot]),
        times_ns=int_array([10, 20, 40]),
        line_offsets=line_offsets,
        rank_ids=int_array([]),
        stamps_ns=int_array([]),
        ranks=[None],
        first_line=1,
        line_count=5,
        markers=Markers.of([(2, Marker("begin", "solve", None)), (4, Marker("end", "solve", None))], line_offsets),
        events=[],
        starts_source=True,
        ends_source=True,
    )
    profile = profile_of([batch], options)
    assert {tally.context.region: tally.time_ns for tally in profile.tallies} == {None: 20, "solve": 40}
    assert (profile.sources, profile.left_out.time_ns, profile.total.flops) == (["tracer"], 10, 400)
