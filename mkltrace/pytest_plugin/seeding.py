"""A baseline needs the same calls in every run, and many tests leave `random_state` to the global generators."""

import random
import sys

_SEED = 0


def seed_global_generators() -> None:
    """A test's own seed comes later, and wins."""
    random.seed(_SEED)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(_SEED)
