"""Making an error into an `InputError` of one line, which names the file and the cause."""

from collections.abc import Iterator
from contextlib import contextmanager

from ppl_topics.errors import InputError


@contextmanager
def refusing(fault: str, *kinds: type[Exception]) -> Iterator[None]:
    """Refuse on these kinds of error, or on any: on damaged bytes libraries raise dozens."""
    expected = kinds or (Exception,)
    try:
        yield
    except InputError:
        raise
    except expected as error:
        raise InputError(f"{fault} ({' '.join(str(error).split()):.300})") from error


@contextmanager
def errors_naming(source: object) -> Iterator[None]:
    """Put the source's name before the message of an `InputError` that lacks it."""
    try:
        yield
    except InputError as error:
        if str(source) in str(error):
            raise
        raise InputError(f"{source}: {error}") from error
