"""The names in `mkltrace.__all__`. Only what docs/python.md describes is public."""
