"""The result of `mkltrace diff`, in words and tables."""
