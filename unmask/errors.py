"""The one kind of error that is the user's to fix."""


class UnmaskError(Exception):
    """A mistake in the input or the settings; the message is one line that names the cause."""
