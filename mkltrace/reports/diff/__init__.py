"""The result of `mkltrace diff`, in words and tables.

report.py         the verdict and the whole document, for two runs or for more: start here
changes_table.py  the changes in the calls
notes.py          what stands beneath the tables, with the blind spots
times.py          the times of the whole runs and of their routines, whether it helped, and why
"""
