"""The topics in a file that MALLET's ``train-topics`` wrote."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from ppl_topics.errors import InputError
from ppl_topics.readers.text_files import numbered_lines

STATE_HEADER = "#doc source pos typeindex type topic"
# A source or a word may hold spaces.
_TOKEN = re.compile(r"\d+ .* \d+ \d+ (?P<word>.+) (?P<topic>\d+)\s*")
_WEIGHT = re.compile(r"(?P<topic>\d+)\t(?P<word>[^\t]+)\t(?P<weight>\d+\.?\d*(?:E-?\d+)?)\s*")
_PRIORS = re.compile(r"#alpha :(?P<alpha>(?: [\d.E-]+)+)\s+#beta : (?P<beta>[\d.E-]+)\s*")


class MalletTopics(NamedTuple):
    weights: Float[np.ndarray, "K V"]
    words: list[str]
    alpha: Float[np.ndarray, " K"] | None


def read_mallet(path: Path) -> MalletTopics:
    """Read the file of ``--output-state``, or of ``--topic-word-weights-file``, which has no α."""
    lines = numbered_lines(path, "utf-8")
    first = next(lines, (1, ""))
    if first[1].strip() != STATE_HEADER:
        return _of_weights(path, _matches(path, _WEIGHT, chain([first], lines)))
    if not (priors := _PRIORS.fullmatch("\n".join(line for _, line in islice(lines, 2)))):
        raise InputError(f"{path}: lines 2 and 3 of a state are '#alpha : ...' and '#beta : ...'")
    tokens = Counter(one.group("topic", "word") for one in _matches(path, _TOKEN, lines))
    alpha = np.array(priors["alpha"].split(), float)
    counts, words = _matrix(path, tokens, len(alpha))
    return MalletTopics(counts + float(priors["beta"]), words, alpha)


def _of_weights(path: Path, lines: Iterable[re.Match[str]]) -> MalletTopics:
    cells = {one.group("topic", "word"): float(one["weight"]) for one in lines}
    weights, words = _matrix(path, cells, len({topic for topic, _ in cells}))
    if len(cells) < weights.size:
        raise InputError(f"{path} is cut short: it lacks the weights of some topics and words")
    return MalletTopics(weights, words, None)


def _matches(
    path: Path, pattern: re.Pattern[str], lines: Iterable[tuple[int, str]]
) -> Iterable[re.Match[str]]:
    for number, line in lines:
        if found := pattern.fullmatch(line):
            yield found
        elif line.strip():
            raise InputError(
                f"{path}, line {number}: {line.strip()!r:.60} is not of a file that MALLET's "
                "--output-state or --topic-word-weights-file writes"
            )


def _matrix(
    path: Path, cells: Mapping[tuple[str, ...], float], num_topics: int
) -> tuple[Float[np.ndarray, "K V"], list[str]]:
    if not cells:
        raise InputError(f"{path} holds no words")
    columns: dict[str, int] = {}
    places = [(int(topic), columns.setdefault(word, len(columns))) for topic, word in cells]
    if (last := max(places)[0]) >= num_topics:
        raise InputError(f"{path} has {num_topics} topics, and names topic {last}")
    matrix = np.zeros((num_topics, len(columns)))
    matrix[tuple(np.transpose(places))] = list(cells.values())
    return matrix, list(columns)
