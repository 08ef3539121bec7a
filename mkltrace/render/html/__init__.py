"""One self-contained page, for a report or a diff."""
