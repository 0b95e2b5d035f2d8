"""LDA-C and SVMlight: one document a line, as a first field and then "word:count" pairs.

scikit-learn's ``load_svmlight_file`` is not used, since it refuses ids that are not sorted.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.counts import check_size, counts_from_entries, whole_ids
from ppl_topics.corpus.input_warnings import flag, warn
from ppl_topics.corpus.tables.table import RowNumbers
from ppl_topics.errors import InputError
from ppl_topics.readers.text_files import first_lines, numbered_lines, parse_numbers

_QUERY_ID = re.compile(r"\sqid:\S+")
_STATED_BASE = re.compile(r"\b(zero|one|0|1)[- ](?:based|indexed)", re.IGNORECASE)

Line = tuple[int, str, list[str]]  # A line has a number, a first field and pairs.


def read_ldac(path: Path, encoding: str) -> Corpus:
    return replace(_corpus(path, _ldac_lines(path, encoding), first_id=0), labels=None)


def ldac_parts(path: Path, encoding: str, part_size: int) -> Iterator[Corpus]:
    lines = _ldac_lines(path, encoding)
    for first in lines:
        part = itertools.chain([first], itertools.islice(lines, part_size - 1))
        yield replace(_corpus(path, part, first_id=0), labels=None)


def read_svmlight(path: Path, encoding: str, first_id: int | None, num_listed: int) -> Corpus:
    """Read a file whose vocabulary has ``num_listed`` words."""
    top = first_lines(path, encoding).values()
    comments = itertools.takewhile(lambda line: line.lstrip().startswith("#"), top)
    if first_id is None and (stated := _STATED_BASE.search("\n".join(comments))):
        first_id = int(stated[1].lower() in ("one", "1"))
    corpus = _corpus(path, _lines(path, encoding), first_id, num_listed)
    # The format demands a target, so writers that have none put 0 on every line.
    return replace(corpus, labels=None) if set(corpus.labels or ()) <= {"0", ""} else corpus


def _corpus(path: Path, lines: Iterable[Line], first_id: int | None, num_listed: int = 0) -> Corpus:
    """The documents on these lines, with their first fields as labels."""
    numbers, first_fields, lengths, pair = [], [], [], ""

    def pairs() -> Iterator[str]:
        nonlocal pair
        for number, first, own in lines:
            numbers.append(number)
            first_fields.append(first)
            lengths.append(len(own))
            for pair in own:  # noqa: UP028 (the error names the last pair)
                yield pair

    def locate(entry: int) -> str:
        return f"{path}, line {numbers[docs[entry]]}"

    try:
        entries = parse_numbers(pairs(), 2, delimiter=":", comments=None)
    except InputError:
        raise
    except ValueError as error:  # NumPy stops at the fault, so it is in the last pair given.
        raise InputError(
            f"{path}, line {numbers[-1]}: {pair!r:.40} is not word:count, such as 7:2"
        ) from error
    docs = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    words = whole_ids(entries[:, 0], locate)
    last_word = int(words.max(initial=0))
    is_assumed = first_id is None and 0 not in words
    first_id = first_id or int(is_assumed)
    if is_assumed and num_listed > last_word:
        warn(
            f"{path} is read with word ids from 1, as SVMlight has them, but its words "
            f"fit ids from 0 too, as scikit-learn writes them: give {flag('first_word_id')} 1 or 0"
        )
    shape = len(numbers), max(last_word + 1 - first_id, 1)
    check_size(*shape, where=f"{path}: ")
    counts = counts_from_entries(docs + first_id, words, entries[:, 1], shape, locate, first_id)
    return Corpus(counts, None, RowNumbers(numbers), first_fields)


def _lines(path: Path, encoding: str) -> Iterator[Line]:
    for number, line in numbered_lines(path, encoding):
        if fields := _QUERY_ID.sub("", line.partition("#")[0]).split():
            yield (number, "", fields) if ":" in fields[0] else (number, fields[0], fields[1:])


def _ldac_lines(path: Path, encoding: str) -> Iterator[Line]:
    for number, first, pairs in _lines(path, encoding):
        if first != str(len(pairs)):
            raise InputError(
                f"{path}, line {number}: an LDA-C line starts with its number of word:count pairs, "
                f"here {len(pairs)}, not {first or pairs[0]!r:.20}; if it is SVMlight, "
                "give format=svmlight (--format)"
            )
        yield number, first, pairs
