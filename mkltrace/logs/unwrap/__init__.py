"""Undo what happened to a log after the library printed it, once for all dialects.

    cleaning.py   takes out colour codes, and the zeros of UTF-16
    splitting.py  parts the records that share a line: in JSON, after a carriage return, or spliced by a launcher
    joining.py    joins a record that was wrapped over several lines
    seams.py      the ways in which its pieces may fit together

What comes out is a `Line`, with at most one record and the rank that printed it.
"""
