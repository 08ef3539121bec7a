"""The files that users keep: profiles, baselines, call logs and results. docs/reference.md describes them.

schema.py declares their keys. save.py writes them and load.py reads them, after which migrations.py brings the
content of an older version up to date.
"""

SCHEMA = 2
