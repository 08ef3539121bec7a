"""Where the time in BLAS, LAPACK and FFT goes. See docs/python.md.

PYTEST_DONT_REWRITE: without this word, pytest would warn wherever the package was imported before its plugin.
"""

import os
from importlib import import_module

__version__ = "0.2.0"
__all__ = ["Error", "Profile", "advise", "capture", "compare", "diff", "iter_calls", "load", "region", "replay", "tune"]
_IMPORTING_PID = os.getpid()  # tells a forked worker, even if only that one uses `region`

TYPE_CHECKING = False  # importing `typing` would triple the cost of importing us
if TYPE_CHECKING:
    from mkltrace.api.advice import advise, replay
    from mkltrace.api.capture import capture
    from mkltrace.api.diff import compare, diff
    from mkltrace.api.profiles import Profile
    from mkltrace.api.reading import iter_calls, load
    from mkltrace.api.regions import region
    from mkltrace.api.tuning import tune
    from mkltrace.errors import Error
else:
    # Each name is imported on first use, so that a program which only marks regions pays for nothing else.
    _MODULES = {
        "Error": "mkltrace.errors",
        "Profile": "mkltrace.api.profiles",
        "advise": "mkltrace.api.advice",
        "capture": "mkltrace.api.capture",
        "compare": "mkltrace.api.diff",
        "diff": "mkltrace.api.diff",
        "iter_calls": "mkltrace.api.reading",
        "load": "mkltrace.api.reading",
        "load_ipython_extension": "mkltrace.api.magic",  # for `%load_ext mkltrace`
        "region": "mkltrace.api.regions",
        "replay": "mkltrace.api.advice",
        "tune": "mkltrace.api.tuning",
        "unload_ipython_extension": "mkltrace.api.magic",
    }

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'mkltrace' has no attribute {name!r}")
        value = getattr(import_module(_MODULES[name]), name)
        globals()[name] = value
        return value

    def __dir__():
        return __all__
