"""Compare the times of two or more runs: did it help, and why? Nothing here decides whether a gate holds.

runs.py      what is known of each run as a whole
shares.py    the time of each routine in each run
timing.py    both together, with the speed-ups that the evidence supports
noise.py     which differences could be chance
reasons.py   why a routine's time changed
sentences.py the answer, and what a reader must know to trust it
tables.py    the figures for people
records.py   the figures for programs
"""
