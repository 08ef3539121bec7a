"""The diagnostics of a recorded program."""

from mkltrace.model.diagnostics import blind_spot, warning

UNSEEN_CALLS = blind_spot("unseen-calls", "{reason}")
RECORDER_WARNING = warning("recorder", "{reason}")
