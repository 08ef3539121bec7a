"""What a report says of the run as a whole."""

import pytest

from mkltrace.aggregate.merge import merge
from mkltrace.model.events import Banner
from mkltrace.model.profile import TRACER, Run
from mkltrace.model.selection import Selection
from mkltrace.reports.remarks import outcome
from tests.support import BANNER, STATE, begin, dot, end, ingest, report_of

US, MS, S = 10**3, 10**6, 10**9
SECOND_THREAD = STATE.replace("TID:0", "TID:1")


def ran(log, walls=(), options=None, **measured):
    profile = ingest(log, **options or {})
    profile.runs.append(Run("app", None, 0, S, 0, (), **measured))
    profile.region_wall_ns.update(dict(walls))
    return profile


def notes_on(word, profile):
    return [note for note in report_of(profile).notes if word in note]


def region_rows(profile, **options):
    return report_of(profile, ["summary"], **options).tables[1].all_rows


def test_cpu_time_stands_beside_wall_time():
    assert report_of(ran(dot(), cpu_ns=3 * S)).headline[1] == "Wall time 1.00 s, CPU time 3.00 s, exit code 0"


def test_another_library_s_instruction_set_is_shown():
    profile = ingest(dot(state=""))
    profile.banners[Banner("OpenBLAS 0.3.30", isa="Haswell", threads=2)] = 1
    assert report_of(profile).headline[0] == "app.log: OpenBLAS 0.3.30, Haswell, up to 2 threads"


def test_under_the_tracer_the_rest_is_outside_blas():
    profile = ran(dot())
    profile.seen_by = {TRACER}
    assert report_of(profile).tables[0].footer[0][0] == "outside BLAS"


@pytest.mark.parametrize(("processes", "notes"), [((7, 7), 0), ((7, 8), 1)])
def test_the_times_of_single_threaded_workers_are_said_to_be_summed(processes, notes):
    profile = ran(dot(1) + dot(2))
    profile.tallies = [
        tally._replace(context=tally.context._replace(process=process))
        for tally, process in zip(profile.tallies, processes)
    ]
    assert len(notes_on("Times are summed", profile)) == notes


def test_only_a_substantial_wait_for_a_core_is_flagged():
    (note,) = notes_on("waited", ran(dot(), cpu_ns=2 * S, waiting_ns=6 * S))
    assert note.startswith("Threads waited 6.00 s for a core, 75% of the time")
    for cpu_ns, waiting_ns in (8 * S, S), (MS, 50 * MS), (S, None):
        assert not notes_on("waited", ran(dot(), cpu_ns=cpu_ns, waiting_ns=waiting_ns))


def test_the_cpu_time_in_the_headline_of_two_ranks_is_the_base_of_its_share():
    profile = ingest(dot() * 19_999 + dot(state=SECOND_THREAD))
    profile.sources = ["app (rank 0)", "app (rank 1)"]
    profile.runs += [Run("app", rank, 0, S, 0, (), (1 + 2 * rank) * S, call_cost_ns=50 * US) for rank in (0, 1)]
    assert "CPU time 4.00 s in all" in next(outcome(profile))
    (note,) = notes_on("Tracing adds", profile)
    assert note.endswith("1.00 s summed over threads and processes, 25% of the CPU time.")


@pytest.mark.parametrize(
    ("log", "cost_ns", "ending"),
    [
        (dot() * 10_000, 25 * US, ": 250 ms in all, up to 25% of the wall time."),
        (dot() * 80_000, 25 * US, ": 2.00 s summed over threads and processes, 50% of the CPU time."),
        (
            dot() * 19_999 + dot(state=SECOND_THREAD),
            25 * US,
            " summed over threads and processes, 12% of the CPU time.",
        ),
        (dot() * 10_000, 500 * US, ", which could be most of this run."),
        (dot() * 10_000, None, "What that costs was not measured."),
    ],
    ids=["serial", "more than the wall time", "threads", "more than the CPU time", "unmeasured"],
)
def test_the_cost_of_tracing_is_the_measured_one(log, cost_ns, ending):
    (note,) = notes_on("ing ", ran(log, cpu_ns=4 * S, call_cost_ns=cost_ns))[-1:]
    assert note.endswith(ending)


def test_a_small_cost_is_not_mentioned():
    assert not notes_on("Tracing", ran(dot() * 10_000, call_cost_ns=100))


def test_one_rank_s_cost_does_not_stand_for_another_s():
    profile = merge([ran(dot() * 10_000, call_cost_ns=25 * US), ran(dot() * 10_000)])
    assert (notes_on("Tracing", profile), len(notes_on("not measured", profile))) == ([], 1)


NESTED = begin("fit") + dot(1, "1.00ms") + begin("task") + dot(2, "2.00ms") + "{}" + end("task") + end("fit")
WALLS = {"fit": 10 * MS, "fit/task": 5 * MS}


def test_a_region_s_wall_time_is_in_calls_or_outside_them():
    profile = ran(NESTED.format(""), WALLS | {"read": MS})
    assert region_rows(profile) == [
        ["fit", 10 * MS, 3 * MS, 7 * MS],
        ["fit/task", 5 * MS, 2 * MS, 3 * MS],
        ["read", MS, 0, MS],
    ]
    assert region_rows(profile, limit=1)[1] == ["2 others", None, None, None]


def test_workers_that_overlap_leave_the_outside_known_only_in_their_own_region():
    profile = ran(NESTED.format(BANNER * 2), {"fit": 10 * MS, "fit/task": 15 * MS})
    assert region_rows(profile) == [["fit/task", 15 * MS, 2 * MS, 13 * MS], ["fit", 10 * MS, 3 * MS, None]]


@pytest.mark.parametrize(
    ("more", "options"),
    [
        (dot(state=SECOND_THREAD), {}),
        (BANNER * 2, {}),
        (dot(time="9.00ms"), {}),
        (dot().replace("DDOT", "SDOT"), {"selection": Selection(only=("ddot",))}),
    ],
    ids=["threads", "processes", "longer than the region", "filter"],
)
def test_the_outside_is_blank_where_it_cannot_be_known(more, options):
    assert [row[3] for row in region_rows(ran(NESTED.format(more), WALLS, options))] == [None, None]


def test_so_is_the_time_in_calls_of_mixed_regions():
    log = f"MKLTRACE_BEGIN@1 a\nMKLTRACE_BEGIN@2 b\n{dot()}MKLTRACE_END@1\nMKLTRACE_END@2\n"
    assert region_rows(ran(log, {"a": MS})) == [["a", MS, None, None]]
