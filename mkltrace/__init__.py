"""Where the time in BLAS, LAPACK and FFT goes, from Intel MKL's verbose log. See docs/python.md."""

from importlib import import_module

__version__ = "0.1.0"
__all__ = ["Error", "Profile", "capture", "diff", "iter_calls", "load", "region"]

TYPE_CHECKING = False  # importing `typing` would triple the cost of importing us
if TYPE_CHECKING:
    from mkltrace.api.capturing import capture
    from mkltrace.api.reading import Profile, diff, iter_calls, load
    from mkltrace.api.regions import region
    from mkltrace.errors import Error
else:
    _MODULES = {"Error": "errors", "capture": "api.capturing", "region": "api.regions"}

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'mkltrace' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"mkltrace.{_MODULES.get(name, 'api.reading')}"), name)
        return value

    def __dir__():
        return __all__
