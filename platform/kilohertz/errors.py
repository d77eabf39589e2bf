"""Failures that users see as one line."""


class InputError(ValueError):
    """The input is at fault. The message names the cause and the remedy."""


class RunError(RuntimeError):
    """Valid input led to no result, as when every fit diverges."""
