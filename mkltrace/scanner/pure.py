"""The Python twin of the extension: the same names with the same results."""

from mkltrace.scanner.pure_fold import Accumulator, take
from mkltrace.scanner.pure_scan import scan

__all__ = ["Accumulator", "scan", "take"]
