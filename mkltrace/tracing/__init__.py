"""Run a program with its libraries' logs switched on, and watch it from outside."""
