"""The words of each rule: what was seen, and what to try."""

from mkltrace.reports.findings import algorithms, library, operands, threads

WORDS = algorithms.WORDS | library.WORDS | operands.WORDS | threads.WORDS
