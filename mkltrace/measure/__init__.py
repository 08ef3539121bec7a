"""Make logged calls again, on the libraries of this machine, and time them.

workload.py, trials.py --> schedule.py --> candidate.py ==pipe==> worker.py --> dense.py, dfti.py, fftw.py --> timing.py
lineup.py chooses their libraries, among those that own_libraries.py and installed.py find.
"""
