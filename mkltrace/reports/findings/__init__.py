"""The words of each rule: what was seen, and what to try."""

from mkltrace.reports.findings import algorithms, environment, library, operands, threads

WORDS = algorithms.WORDS | environment.WORDS | library.WORDS | operands.WORDS | threads.WORDS
