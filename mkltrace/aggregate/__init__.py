"""From batches to a profile, and to exports. Nothing here knows where the batches come from."""
