"""Make logged calls again, on the libraries of this machine, and time them.

workload.py --> schedule.py --> candidate.py ==pipe==> worker.py --> dense.py, fft.py --> timing.py
"""
