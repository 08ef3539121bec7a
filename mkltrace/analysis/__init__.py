"""Pure functions from a profile to tables, changes and findings. Their values are formatted last, by `render`."""
