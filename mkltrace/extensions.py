"""Choose between a C extension and its twin: the Python module that has the same names and gives the same results."""

import os
import warnings
from importlib import import_module
from types import ModuleType

# The package is in no index, where its name could fetch a stranger's.
HOW_TO_BUILD = "in a clone of mkltrace, `pip install -v .` builds it or shows what is lacking"


def native_or_twin(package: str) -> ModuleType:
    """Import the package's `_native` module, or its `twin` if that was not built or MKLTRACE_PURE is set."""
    if not _is_twin_wanted():
        try:
            return import_module(f"{package}._native")
        except ImportError:
            pass
    return import_module(f"{package}.twin")


def warn_of_slow_twin() -> None:
    """Say why reading is slow, unless the user has asked for the twins. Python shows a warning only once."""
    if not _is_twin_wanted():
        problem = "reading is about 50 times slower without the C scanner, which needs Python's headers to be built"
        warnings.warn(f"{problem}: {HOW_TO_BUILD}", stacklevel=1)


def _is_twin_wanted() -> bool:
    return os.environ.get("MKLTRACE_PURE", "0") not in ("", "0")
