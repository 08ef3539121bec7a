"""Compare the calls of two profiles.

The verdict:
    gate.py             what the user allows
    double_counting.py  the input that is refused, as it holds its calls twice
    sides.py            each profile as one run, or as several
    rows.py             which calls of one side stand against which of the other
    moved_sites.py      the source lines that only have another number now
    import_checks.py    the one call whose count follows the number of processes
    surplus.py          the calls that only MKL's log sees, or only the tracer
    work.py             the work of a row, for the gate that goes by work
    changes.py          the rows that differ
    slowdowns.py        the routines that got slower
    blind_spots.py      what the gate could not see or compare
    compare.py          those together: start here

Its explanation, which changes no verdict:
    suspects.py         the source lines that a change may come from
    routine_calls.py    the calls by routine
    replacements.py     among those, the routines that took the place of others
    replaced_changes.py the changes that belong to one such replacement
    pairing.py          the changes as the few edits that caused them
    changes_table.py    those edits as a table
    report.py           all that in words, after the comparison of times in `analysis.times`
    series.py           the same for three or more runs
"""
