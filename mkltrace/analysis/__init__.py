"""Pure functions from a Profile to tables, changes and findings."""
