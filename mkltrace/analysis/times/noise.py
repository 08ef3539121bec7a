from mkltrace.analysis.noise import is_about_equal

__all__ = ["is_about_equal"]
