"""Warnings about input that can be read, but that may not say what its owner thinks."""

import inspect
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence

from ppl_topics.corpus.text.spelling import normalise
from ppl_topics.errors import InputWarning

# Past these sizes a column holds names or prose, where a difference of case is no slip.
_MOST_CATEGORIES = 200
_LONGEST_CATEGORY = 60


def flag(option: str) -> str:
    """An option as a message names it, for both Python and the command."""
    return f"{option}= (--{option.replace('_', '-')})"


def warn(message: str) -> None:
    """Warn at the user's own line, however deep the reader is."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("ppl_topics.", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, InputWarning, stacklevel=level)


def warn_of_duplicate_ids(ids: Sequence[str]) -> None:
    if repeats := len(ids) - len(set(ids)):
        name, times = Counter(ids).most_common(1)[0]
        warn(
            f"duplicate ids: {repeats:,} of {len(ids):,} documents repeat an earlier id "
            f"({name!r:.40} occurs {times} times), so their results cannot be told apart by id"
        )


def warn_of_case_variants(what: str, values: Iterable[object]) -> None:
    """Warn of two spellings of one category. They are not merged, as "a" and "A" can be grades."""
    spellings = dict.fromkeys(value for value in values if isinstance(value, str))
    if len(spellings) > _MOST_CATEGORIES or max(map(len, spellings), default=0) > _LONGEST_CATEGORY:
        return
    first_spelling: dict[str, str] = {}
    for spelling in spellings:
        first = first_spelling.setdefault(normalise(spelling).casefold().rstrip("."), spelling)
        if first != spelling:
            how = "case" if first.casefold() == spelling.casefold() else "width or a full stop"
            warn(
                f"in {what}, {first!r:.40} and {spelling!r:.40} differ only in {how}, and count as "
                "two; spell them alike if they are one"
            )
            return
