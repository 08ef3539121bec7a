"""A log beside its own saved profile doubles the counts, which could hide an increase."""

import os
from collections import Counter

from mkltrace.errors import Error
from mkltrace.model.profile import Profile


def check_counted_once(profile: Profile, files: list[str]) -> None:
    """`files` are those that the profile was read from."""
    times_read = Counter(map(os.path.abspath, profile.sources))
    for file in files:
        if times_read[os.path.abspath(file)] > 1:
            raise Error(f"{file} would count twice, as a saved profile beside it holds its calls: name only one")
