"""Compare the times of two or more runs: did it help, and why? Nothing here decides whether a gate holds.

runs.py     what is known of each run as a whole
timing.py   the time of each routine in each run, the speed-ups that the evidence supports, and their reasons
"""
