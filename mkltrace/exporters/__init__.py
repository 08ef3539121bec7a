"""Consumers that write every call as it passes, in flat memory."""
