"""The words that dates are written with, in each language that can be named. Babel has them."""

import functools
from collections.abc import Collection, Iterator, Mapping

import regex

from ppl_topics.corpus.text.languages import CODES
from ppl_topics.corpus.text.spelling import comparable

WORD = regex.compile(r"[\p{L}\p{M}]+")
# Babel lacks ordinal endings, some short weekdays, and the words before a time of day.
_FILLERS = "st nd rd th of the at on er le à às um uhr den el a las в года t tues thurs ngày năm"
_OTHER_SHORT_MONTHS = {"en": {"sept": 9}, "de": {"mrz": 3, "jänner": 1}, "es": {"sep": 9}}

# Each word has its month, or 0 if it says nothing, as the name of a weekday does.
Months = Mapping[str, int]


def calendars_with(words: Collection[str]) -> Iterator[Months]:
    """The meanings of these words in English, or else in each language that has them all."""
    for code in dict.fromkeys(["en", *CODES.values()]):
        if (months := _months(code)).keys() >= set(words):
            yield months
            if code == "en":
                return


@functools.cache
def _months(code: str) -> Months:
    import babel

    locale = babel.Locale.parse(code)
    patterns = [pattern.format for pattern in locale.date_formats.values()]
    literals = regex.sub(r"%\(\w+\)s", " ", " ".join(patterns))
    weekdays = " ".join(name for _, name in _names(locale.days))
    meanings = dict.fromkeys(WORD.findall(comparable(f"{_FILLERS} {literals} {weekdays}")), 0)
    for month, name in _names(locale.months):
        # Catalan writes "de març", and Korean numbers its months, as in "3월".
        *others, last = WORD.findall(comparable(name)) or [""]
        meanings |= dict.fromkeys(others, 0) | {last: 0 if regex.search(r"\d", name) else month}
    return meanings | _OTHER_SHORT_MONTHS.get(code, {})


def _names(table: Mapping[str, Mapping[str, Mapping[int, str]]]) -> Iterator[tuple[int, str]]:
    for context in ("format", "stand-alone"):
        for width in ("abbreviated", "wide"):
            yield from table[context][width].items()
