"""The lines of MKL_VERBOSE."""
