"""The one kind of error that is the user's to fix."""

from typing import Any


class UnmaskError(Exception):
    """A mistake in the input or the settings; the message is one line that names the cause."""


def require_type(name: str, value: object, kind: Any, expected: str) -> None:
    """For the arguments of the Python API."""
    if not isinstance(value, kind):
        given = f"the class {value.__name__}" if isinstance(value, type) else type(value).__name__
        raise UnmaskError(f"{name} must be {expected}, not {given}")
