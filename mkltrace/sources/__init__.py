"""Open, decompress and decode inputs, and cut them into chunks of whole lines."""
