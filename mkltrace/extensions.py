"""Choose between a C extension and its twin: the Python module that has the same names and gives the same results."""

import os
from importlib import import_module
from types import ModuleType


def native_or_twin(package: str) -> ModuleType:
    """Import the package's `_native` module, or its `twin` if that was not built or MKLTRACE_PURE is set."""
    if os.environ.get("MKLTRACE_PURE", "0") in ("", "0"):
        try:
            return import_module(f"{package}._native")
        except ImportError:
            pass
    return import_module(f"{package}.twin")
