"""Analyse the calls of a program under the tracer as they come."""

from collections.abc import Iterator
from contextlib import closing

from mkltrace.commands.ingest import ingest_trace_chunks, limit_shapes
from mkltrace.launch.child import LEFT_RUNNING
from mkltrace.launch.traced import Traced, copied_to, source_name_of
from mkltrace.model.options import IngestOptions
from mkltrace.model.trace import TraceChunk
from mkltrace.storage.call_log import CallLogWriter
from mkltrace.tracer.facts import Facts
from mkltrace.tracer.launch import TracedProgram
from mkltrace.tracer.recording import Recording
from mkltrace.tracer.sites import Sites
from mkltrace.tracer.stragglers import stragglers


def follow(program: TracedProgram, log_path: str | None, options: IngestOptions) -> Traced:
    name = source_name_of(program.command, program.rank, log_path)
    options = options._replace(read_to_end=True)
    facts = Facts(reads_mkl_log=program.logs_mkl)
    sites = Sites(scripts=[word for word in program.command if word.endswith(".py")])
    needs_order = bool(log_path) or not options.window.keeps_all
    log_problems: list[str] = []

    with closing(Recording(program.folder, facts, sites, options.phase, needs_order)) as recording:
        trace_chunks = _trace_chunks(program, recording)
        if log_path:
            trace_chunks = copied_to(log_path, trace_chunks, CallLogWriter().encode, log_problems)
        profile = ingest_trace_chunks(trace_chunks, name, options, consumers=[program.child.count_calls])

    profile = limit_shapes(profile, options.max_shapes)
    profile.runs.append(program.run._replace(call_cost_ns=recording.call_cost_ns))
    return Traced(program.command, profile, program.run.exit_code, log_problems, unlogged_libraries=[])


def _trace_chunks(program: TracedProgram, recording: Recording) -> Iterator[TraceChunk]:
    epochs, facts = [program.epoch_folder], recording.facts
    facts.note_child(program.command[0])
    while program.is_at_work():
        yield from recording.read(epochs, is_last_chance=False)
    yield from recording.read(epochs, is_last_chance=False)

    # Helpers, such as joblib's resource tracker, exit just after the program.
    while (left_running := _left_running(program, recording)) and program.is_in_grace():
        yield from recording.read(epochs, is_last_chance=False)
    yield from recording.read(epochs, is_last_chance=True)

    exit_code = program.run.exit_code
    reasons = sorted(program.child.problems)
    if left_running:
        reasons.append(left_running)
    if not (facts.process_count or exit_code or any(facts.reasons_for_unseen_calls())):
        reasons.append("the tracer was not loaded into any process, so all calls are unseen")
    yield recording.conclusion(reasons)


def _left_running(program: TracedProgram, recording: Recording) -> str | None:
    if straggler := next(stragglers(program.folder.path), None):
        return f"{LEFT_RUNNING} ({straggler})"
    has_changed_its_variables = recording.has_running_processes or LEFT_RUNNING in program.child.warnings
    return LEFT_RUNNING if has_changed_its_variables else None
