"""The opening of a text, which a corpus keeps so that reports can show its documents."""

import itertools
import re
from collections.abc import Iterable

EXCERPT_LENGTH = 300
# An excerpt is cut from so many characters. The first is nearly always enough, and quicker.
_OPENING_LENGTHS = (EXCERPT_LENGTH + 60, 3 * EXCERPT_LENGTH)

# The header of a mail or a news post would fill an excerpt, and only its subject says anything.
_MAIL_HEADER = re.compile(r"(?:[A-Z][\w-]*:.*\n(?:[ \t]+\S.*\n)*){2,}\n")
_SUBJECT = re.compile(r"^Subject:(.*)", re.MULTILINE)


def excerpt_of(document: str | Iterable[str]) -> str:
    """The first words of a string or of a list of tokens, on one line."""
    if not isinstance(document, str):
        document = itertools.islice(document, EXCERPT_LENGTH)
    document = body_of(document).lstrip()
    for length in _OPENING_LENGTHS:
        text = document[:length].rstrip()
        if "  " in text or not text.isprintable():  # No white space but the plain one is printable.
            text = " ".join(text.split())
        if len(text) > EXCERPT_LENGTH:
            last_space = text.rfind(" ", EXCERPT_LENGTH - 30, EXCERPT_LENGTH)
            return text[: last_space if last_space > 0 else EXCERPT_LENGTH - 1] + "…"
    return text


def body_of(document: str | Iterable[str]) -> str:
    """The document as a string, with only the subject of a mail's header."""
    if not isinstance(document, str):
        return " ".join(document)
    header = _MAIL_HEADER.match(document)
    if header and (subject := _SUBJECT.search(header[0])):
        return f"{subject[1]} — {document[header.end() :]}"
    return document
