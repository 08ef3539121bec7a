"""Rerun a program on other libraries and thread counts: its lines for the shell, its runs, and its results."""
