"""MKL opens its output file anew for each line. If that is a link, we can steer processes that are already running."""

import os


def point(link: str, target: str) -> None:
    """In one step, so that no line finds the link missing."""
    staged = f"{link}.next"
    os.symlink(target, staged)
    os.replace(staged, link)
