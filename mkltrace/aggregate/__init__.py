"""Turn batches into a profile, in one pass. Nothing here knows where the batches come from. Start at profiling.py."""
