"""Compare the calls of two profiles. A count passes through these files in this order:

    gate.py          what the user allows
    sides.py         each profile as one run, or as several reruns
    sites.py         the source lines that only have another number now
    uncompared.py    the calls that are left out, as their counts differ without a change in the program
    rows.py          which calls of one side stand against which of the other
    changes.py       the rows whose count, work or time moved too far
    savings.py       the work that only went to a cheaper routine
    blind_spots.py   what the gate could not see or compare
    compare.py       all those steps, and the verdict: start here

edits.py explains the changes by the few edits that caused them, and has no part in the verdict.
Wherever something old must be paired with something new, pairing.py does it.
"""
