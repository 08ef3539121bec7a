"""A sentence for the pytest plugin."""

from mkltrace.tracer import diagnostics

NO_LIBRARY = diagnostics.NO_LIBRARY.of().message
