"""The arguments that ``compare`` and ``select`` share."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

from ppl_topics import checks
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike
from ppl_topics.starts import Start


class Options(NamedTuple):
    """As they were given. The docstring of ``compare`` describes all but the last."""

    seeds: int | Iterable[int] | None
    test: Any
    test_share: float
    split_seed: int
    split_by: Any
    start: Start | str
    max_steps: int | None
    passes: float | None
    seconds: float | None
    tol: float | None
    fold_in: str | None
    store: PathLike | None
    progress: bool | None
    drops_copies: bool = False

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        return cls(**{name: arguments[name] for name in cls._fields if name in arguments})


def checked_seeds(seeds: int | Iterable[int]) -> list[int]:
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        return list(range(checks.whole_number("seeds", seeds)))
    chosen = [checks.whole_number("a seed", seed, minimum=0) for seed in seeds]
    if not chosen or len(set(chosen)) < len(chosen):
        raise InputError(f"seeds must be a count, or a list of different seeds, not {chosen}")
    return chosen
