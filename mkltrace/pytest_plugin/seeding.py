"""A baseline needs the same calls in every run, and many tests leave their random numbers unseeded."""

import os
import random
import secrets
import sys

_SEED = 0


def seed_generators() -> None:
    """A test's own seed comes later, and wins."""
    random.seed(_SEED)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(_SEED)
        numpy.random.bit_generator.randbits = _RepeatableEntropy()  # what `default_rng()` draws its seed from


class _RepeatableEntropy:
    def __init__(self) -> None:
        self._generator = random.Random(_SEED)
        self._pid = os.getpid()

    def __call__(self, bits: int) -> int:
        is_forked = os.getpid() != self._pid  # workers must not all get the same numbers
        return secrets.randbits(bits) if is_forked else self._generator.getrandbits(bits)
