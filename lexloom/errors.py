"""The errors that lexloom reports as a message, with no traceback."""

NO_CONTEXTS = (
    "No two words of the vocabulary stand in one paragraph, so there is nothing to learn from. "
    "The corpus must be running text, not a list of words."
)
# s3fs, gcsfs and adlfs let these packages' errors through, and most are not OSErrors.
_STORAGE_CLIENTS = ("aiobotocore.", "aiohttp.", "botocore.", "gcsfs.", "google.api_core.", "google.auth.", "azure.")


class LexloomError(Exception):
    """The work failed, for the reason given."""


class InputError(LexloomError, ValueError):
    """A path, file or setting is wrong. The message names the cause and the fix. Never retried."""


class Forbidden(InputError):
    """A web server answered 403, which some also say of a folder or of a missing file."""


class DivergedError(LexloomError):
    """Training produced weights that are not finite, or that predict worse than none."""


def is_io_error(error: object) -> bool:
    """Whether a disk, a network or a storage service failed, so that another try may succeed."""
    if type(error) is RuntimeError:  # adlfs wraps a failed upload in one
        return is_io_error(error.__cause__)
    return isinstance(error, OSError) or f"{type(error).__module__}.".startswith(_STORAGE_CLIENTS)
