"""Regular expressions that are written out for the reader, and cost nothing until they are used."""

import re
from typing import AnyStr, cast


def regex(source: AnyStr) -> re.Pattern[AnyStr]:
    """Return the pattern as `re.compile(source, re.VERBOSE)` would: spaces do not count, and a real one is `[ ]`.

    It compiles on first use. Most patterns are for rare lines, and all together would be a tenth of the start-up.
    """
    return cast("re.Pattern[AnyStr]", _Uncompiled(source))


class _Uncompiled:
    def __init__(self, source: str | bytes) -> None:
        self._source = source

    def __getattr__(self, name: str) -> object:
        method = getattr(re.compile(self._source, re.VERBOSE), name)
        setattr(self, name, method)  # later uses find it without coming here
        return method
