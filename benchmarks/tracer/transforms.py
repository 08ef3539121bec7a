"""Print the nanoseconds that an FFT of 16 points takes: transforms.py numpy|scipy"""

import sys
import timeit
from importlib import import_module

import numpy as np

COUNT = 5_000

fft = import_module(f"{sys.argv[1]}.fft").fft
data = np.ones(16, dtype=complex)
print(1e9 * min(timeit.repeat(lambda: fft(data), number=COUNT, repeat=20)) / COUNT)
