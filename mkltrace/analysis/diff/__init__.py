"""Compare the calls of two profiles.

gate.py      what the user allows
sides.py     each profile as one run, or as several
compare.py   the counts that differ, the routines that got slower, and the verdict
pairing.py   those counts as the few edits that caused them
report.py    all that in words
"""
