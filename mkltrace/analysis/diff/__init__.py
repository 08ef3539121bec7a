"""Compare the calls of two profiles."""
