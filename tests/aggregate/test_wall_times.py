from tests.support import begin, dot, end, ingest
from tests.traced import as_if_live


def stamped(marker, stamp_ns):
    return f"MKLTRACE_{marker} monotonic_ns={stamp_ns}\n"


def walls_of_live(*lines):
    """Line n arrives at 10 n, and the source ends like one more line."""
    return as_if_live(["".join(lines).encode()], lambda line: 10 * line, phase=r"step (\w+)").region_wall_ns


def test_a_region_includes_those_inside_it_and_adds_up_its_visits():
    lines = begin("scf"), begin("fock"), end("fock"), begin("fock"), dot(), end("fock"), end("scf")
    assert walls_of_live(*lines) == {"scf": 60, "scf/fock": 30}


def test_a_marker_s_own_stamp_goes_before_its_arrival():
    assert walls_of_live(stamped("BEGIN a", 3), stamped("END", 7)) == {"a": 4}


def test_a_phase_takes_open_regions_along_and_ends_with_the_source():
    lines = "step one\n", begin("r"), "step two\n", dot()
    assert walls_of_live(*lines) == {"one": 20, "one/r": 10, "two": 20, "two/r": 20}


def test_ranks_add_up():
    lines = "[0] step a\n", "[1] step a\n", f"[0] {dot()}", f"[1] {dot()}"
    assert walls_of_live(*lines) == {"a": 40 + 30}


def test_the_program_s_own_numbers_before_a_phase_are_no_ranks():
    assert walls_of_live("[1] step a\n", dot(), "[2] step b\n", dot()) == {"a": 20, "b": 20}


def test_a_worker_adds_to_its_own_regions_only():
    workers = [stamped(marker, ns) for marker, ns in (("BEGIN@1 t", 1), ("BEGIN@2 t", 2), ("END@1", 8), ("END@2", 9))]
    assert walls_of_live(stamped("BEGIN fit", 0), *workers, stamped("END", 10)) == {"fit": 10, "fit/t": 14}


def test_a_kept_log_has_wall_times_only_if_every_marker_is_stamped_and_closed():
    whole = stamped("BEGIN a b", 3) + dot() + stamped("END a b", 7)
    profile = ingest(whole)
    assert (profile.region_wall_ns, profile.tallies[0].context.region, profile.warnings) == ({"a b": 4}, "a b", [])
    assert not ingest(whole, begin("c"), end("c")).region_wall_ns
    assert not ingest(whole, stamped("BEGIN c", 8)).region_wall_ns
