"""Print the CPU nanoseconds that an FFT of 16 points takes: transforms.py numpy|scipy"""

import sys
import time
import timeit
from importlib import import_module

import numpy as np

COUNT = 2_000

fft = import_module(f"{sys.argv[1]}.fft").fft
data = np.ones(16, dtype=complex)
print(1e9 * min(timeit.repeat(lambda: fft(data), timer=time.thread_time, number=COUNT, repeat=20)) / COUNT)
