"""Seed the random generators. A baseline needs the same calls in every run, and many tests set no seed."""

import os
import random
import secrets
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_SEED = 0
_NUMPY_RANDOM = "numpy.random"


def seed_generators() -> None:
    """Give the generators a fixed seed. A test's own seed comes later, and wins."""
    random.seed(_SEED)
    if numpy_random := sys.modules.get(_NUMPY_RANDOM):
        _seed_numpy(numpy_random)


@contextmanager
def seeded_apart() -> Iterator[None]:
    """Seed the block, and leave the numbers that are drawn afterwards as they would be without it."""
    state = random.getstate()
    numpy_random = sys.modules.get(_NUMPY_RANDOM)
    numpy_state = (numpy_random.get_state(legacy=False), numpy_random.bit_generator.randbits) if numpy_random else None
    seed_generators()
    try:
        yield
    finally:
        seed_generators()  # NumPy's, if only the block imported it
        random.setstate(state)
        if numpy_random and numpy_state:
            global_state, numpy_random.bit_generator.randbits = numpy_state
            numpy_random.set_state(global_state)


@contextmanager
def seeding_numpy_on_import() -> Iterator[None]:
    """Seed NumPy when it is imported. We must not import it, as a test module may first set OMP_NUM_THREADS."""
    finder = _NumpyFinder()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path[:] = [each for each in sys.meta_path if each is not finder]
        _unseed_generators()


def _seed_numpy(numpy_random: ModuleType) -> None:
    numpy_random.seed(_SEED)
    numpy_random.bit_generator.randbits = _RepeatableEntropy()  # what `default_rng()` draws its seed from


def _unseed_generators() -> None:
    """Undo the seeding, for a program that goes on after `pytest.main`."""
    random.seed()
    if numpy_random := sys.modules.get(_NUMPY_RANDOM):
        numpy_random.bit_generator.randbits = secrets.randbits
        numpy_random.seed()


class _RepeatableEntropy:
    def __init__(self) -> None:
        self._generator = random.Random(_SEED)
        self._pid = os.getpid()

    def __call__(self, bits: int) -> int:
        is_forked = os.getpid() != self._pid  # workers must not all get the same numbers
        return secrets.randbits(bits) if is_forked else self._generator.getrandbits(bits)


class _NumpyFinder:
    def __init__(self) -> None:
        self._pid = os.getpid()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != _NUMPY_RANDOM or os.getpid() != self._pid:
            return None
        spec = PathFinder.find_spec(name, path)
        if not (spec and isinstance(spec.loader, SourceFileLoader)):  # as in an editable build of NumPy
            return None
        spec.loader = _SeedingLoader(name, spec.loader.path)
        return spec


class _SeedingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _seed_numpy(module)
