"""Print the CPU nanoseconds that a 4x4 NumPy product takes, so many frames deep: products.py DEPTH"""

import sys
import time

import numpy as np

COUNT = 150_000


def time_products(depth: int) -> float:
    if depth:
        return time_products(depth - 1)
    a = np.ones((4, 4))
    start_ns = time.thread_time_ns()
    for _ in range(COUNT):
        a @ a
    return (time.thread_time_ns() - start_ns) / COUNT


print(time_products(int(sys.argv[1]) - 2))
