"""Run a program with its libraries' logs switched on, and analyse them as they come."""

from collections.abc import Sequence

from mkltrace.commands.ingest import ingest_sources, limit_shapes
from mkltrace.files.sources import Hooks, Source
from mkltrace.launch.call_cost import measure_call_cost
from mkltrace.launch.child import Child
from mkltrace.launch.libraries import MKL, libraries_needed_by
from mkltrace.launch.route import choose_route
from mkltrace.launch.traced import Traced, copied_to, source_name_of
from mkltrace.model.options import IngestOptions
from mkltrace.model.profile import Profile, Run
from mkltrace.reports.remarks import log_cost_could_matter
from mkltrace.tracer.blind_spots import RECORDER_WARNING, UNSEEN_CALLS


def trace_program(
    command: Sequence[str], libraries: Sequence[str], rank: int | None, log_path: str | None, options: IngestOptions
) -> Traced:
    child = Child(command, libraries, choose_route(command, has_phases=options.phase is not None))
    log_problems: list[str] = []
    blocks = child.output()
    if log_path:
        blocks = copied_to(log_path, blocks, lambda block: block, log_problems)
    name = source_name_of(command, rank, log_path)
    source = Source(name, blocks, rank, is_live_output=True, clock_of_line=child.arrivals.clock_of)

    options = options._replace(jobs=1, read_to_end=True)  # the cores are the program's
    profile = ingest_sources([source], options, Hooks(), consumers=[child.count_calls])
    profile = limit_shapes(profile, options.max_shapes)

    run = child.wait(rank)
    profile.runs.append(run._replace(call_cost_ns=_call_cost_ns(child, libraries, profile, run)))
    profile.diagnostics |= {RECORDER_WARNING.of(reason=warning) for warning in child.warnings}
    profile.diagnostics |= {UNSEEN_CALLS.of(name, reason=problem) for problem in child.problems}
    has_calls = profile.tallies or profile.left_out.calls
    unlogged_libraries = [] if has_calls else _unlogged_libraries(child, command)
    return Traced(command, profile, run.exit_code, log_problems, unlogged_libraries)


def _call_cost_ns(child: Child, libraries: Sequence[str], profile: Profile, run: Run) -> int | None:
    calls = profile.total.calls + profile.left_out.calls
    came_through_a_launcher = len(profile.rank_time_ns) > 1  # which the probe cannot imitate
    if came_through_a_launcher or not log_cost_could_matter(calls, run.wall_ns):
        return None
    if "mkl" not in libraries:
        return measure_call_cost([], uses_inlet=False)
    return measure_call_cost(child.watcher.libraries, child.uses_inlet)


def _unlogged_libraries(child: Child, command: Sequence[str]) -> list[str]:
    """A short program can end before the first look."""
    libraries = child.watcher.libraries or libraries_needed_by(command[0])
    return sorted({library.name for library in libraries} - {MKL})
