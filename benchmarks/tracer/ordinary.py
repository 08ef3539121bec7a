"""Programs as people write them with NumPy, with no waste to be found: ordinary.py NAME COUNT"""

import sys

import numpy as np

random = np.random.default_rng(0)


def decompose(count: int) -> None:
    for _ in range(count):
        a = random.normal(size=(300, 200))
        np.linalg.svd(a, full_matrices=False)
        np.linalg.eigh(a.T @ a)
        np.linalg.lstsq(a, a.sum(axis=1))


def train_a_network(steps: int) -> None:
    inner, outer = random.normal(size=(200, 300)) / 20, random.normal(size=(300, 10)) / 20
    samples, targets = random.normal(size=(4096, 200)), random.normal(size=(4096, 10))
    for _ in range(steps):
        batch = random.integers(len(samples), size=64)
        inputs = samples[batch]
        hidden = np.tanh(inputs @ inner)
        error = (hidden @ outer - targets[batch]) / 1000
        inner -= inputs.T @ (error @ outer.T * (1 - hidden**2))
        outer -= hidden.T @ error


def filter_a_series(steps: int) -> None:
    transition, observation = np.linalg.qr(random.normal(size=(12, 12)))[0], random.normal(size=(4, 12))
    state, covariance = np.zeros(12), np.eye(12)
    for measured in random.normal(size=(steps, 4)):
        state = transition @ state
        covariance = transition @ covariance @ transition.T + random.random() * np.eye(12)
        projected = observation @ covariance
        gain = np.linalg.solve(projected @ observation.T + np.eye(4), projected).T
        state += gain @ (measured - observation @ state)
        covariance -= gain @ projected
        covariance = (covariance + covariance.T) / 2


PROGRAMS = {"decompositions": decompose, "network": train_a_network, "kalman": filter_a_series}
PROGRAMS[sys.argv[1]](int(sys.argv[2]))
