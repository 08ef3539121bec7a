"""The errors that a user can cause, each with a message of one line."""


class Error(Exception):
    """The input, the output or the request is at fault."""


class InputError(Error):
    """An input cannot be opened, or cannot be read to its end."""
