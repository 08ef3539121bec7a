"""The one model: shapes, their tallies, and the mergeable Profile that holds them."""
