"""From the bytes of logs to batches of calls. Only this package knows how a call is written down."""
