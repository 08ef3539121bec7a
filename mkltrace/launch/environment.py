"""The environment that switches the logs of libraries on."""

from collections.abc import Collection, Mapping

from mkltrace.logs.dialects import DIALECTS
from mkltrace.tracer.variables import OFF, ONEDNN_SWITCHES, OUTPUT_FILE, TRACING, logs_mkl

_ONEDNN_FLAGS_WITH_CALLS = {"1", "2", "all", "profile", "profile_exec"}


def with_logs(environment: Mapping[str, str], libraries: Collection[str], needs_stdout: bool) -> dict[str, str]:
    """Return the environment in which these libraries log. With `needs_stdout`, the tracer will not take the lines."""
    changed = dict(environment)
    if libraries:
        changed[TRACING] = "1"
    if "mkl" in libraries and not logs_mkl(environment):  # the user has asked for no log, so that file is to get none
        changed.pop(OUTPUT_FILE, None)
    for library in libraries:
        for name, value in DIALECTS[library].environment.items():
            changed[name] = _switched_on(name, value, environment)
    if needs_stdout:  # pytest then leaves descriptor 1 alone. A later option of the user's wins.
        changed["PYTEST_ADDOPTS"] = f"--capture=sys {environment.get('PYTEST_ADDOPTS', '')}".strip()
    return changed


def _switched_on(name: str, value: str, environment: Mapping[str, str]) -> str:
    """Return the value that a library needs, with whatever more the user has asked of it."""
    if name in ONEDNN_SWITCHES:
        given = [environment[each] for each in (name, *ONEDNN_SWITCHES) if environment.get(each, "") not in OFF]
        return _with_onednn_calls(given[0]) if given else value
    user_asks_for_more = value == "1" and environment.get(name) == "2"  # times on a GPU
    return "2" if user_asks_for_more else value


def _with_onednn_calls(flags: str) -> str:
    """Return flags that log calls. oneDNN reads them from left to right, and `none` or 0 clears those before it."""
    logs_calls = False
    for flag in flags.lower().split(","):
        if flag in ("0", "none"):
            logs_calls = False
        elif flag in _ONEDNN_FLAGS_WITH_CALLS:
            logs_calls = True
    return flags if logs_calls else f"{flags},profile_exec"
