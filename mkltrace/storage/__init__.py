"""Profiles and baselines as JSON. docs/formats.md describes both.

Users keep these files, so every key is written out by name: renaming a field cannot change a format.
"""

SCHEMA = 1
