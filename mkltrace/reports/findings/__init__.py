"""The words of each rule: what was seen, and what to try."""

from mkltrace.reports.findings import algorithms, library, threads

WORDS = algorithms.WORDS | library.WORDS | threads.WORDS
