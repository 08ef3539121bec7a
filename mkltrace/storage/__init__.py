"""What users keep: profiles and baselines as JSON, and the files that hold them."""

SCHEMA = 1
