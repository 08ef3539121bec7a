"""The plain data that all other packages share. It imports nothing else of ours."""
