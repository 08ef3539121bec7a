"""Compare the calls of two profiles.

gate.py          what the user allows
sides.py         each profile as one run, or as several
rows.py          which calls of one side stand against which of the other
moved_sites.py   the source lines that only have another number now
work.py          the work of a row, for the gate that goes by work
import_checks.py the one call whose count follows the number of processes
surplus.py       the calls that only MKL's log sees, or only the tracer
blind_spots.py   what the gate could not see or compare
changes.py       the rows that differ
slowdowns.py     the routines that got slower
compare.py       those together, and the verdict
suspects.py      the source lines that a change may come from
replacements.py  the routines that took the place of others
routine_calls.py the calls by routine, in which those are found
pairing.py       the changes as the few edits that caused them
changes_table.py those edits as a table
report.py        all that in words, after the comparison of times in `analysis.times`
series.py        the same for three or more runs
"""
