"""The names of two variables, for `measure`."""

from mkltrace.tracer.variables import OUTPUT_FILE, READERS

__all__ = ["OUTPUT_FILE", "READERS"]
