"""The errors that lexloom reports as a message, with no traceback."""

NO_CONTEXTS = (
    "No two words of the vocabulary stand in one paragraph, so there is nothing to learn from. "
    "The corpus must be running text, not a list of words."
)


class LexloomError(Exception):
    """The work failed, for the reason given."""


class InputError(LexloomError, ValueError):
    """A path, file or setting is wrong. The message names the cause and the fix. Never retried."""


class DivergedError(LexloomError):
    """Training produced weights that are not finite, or that predict worse than none."""


def is_io_error(error: object) -> bool:
    """The clients under fsspec let some errors of their own through."""
    package = type(error).__module__.partition(".")[0]
    return isinstance(error, OSError) or package in ("aiobotocore", "aiohttp", "botocore")
