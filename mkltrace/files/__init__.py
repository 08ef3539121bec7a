"""Open, decompress and decode inputs, and write outputs whole. Nothing here knows what a call is."""
