"""Get the calls of a running program: a child process for `run`, or this very process for `capture`."""
