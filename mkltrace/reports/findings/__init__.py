"""The words of each rule: what was seen, and what to try."""

from mkltrace.reports.findings import algorithms, environment, library, operands, outside, threads

WORDS = algorithms.WORDS | environment.WORDS | library.WORDS | operands.WORDS | outside.WORDS | threads.WORDS
