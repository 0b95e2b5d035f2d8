"""Checks of single settings, shared by every layer."""

import math
from numbers import Integral, Real

from ppl_topics.errors import InputError


def whole_number(name: str, value: object, minimum: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}")
    return int(value)


def level(value: object, *, usual: float) -> None:
    """Check the level of an interval. The message gives the ``usual`` one as an example."""
    if number("level", value, high=1, above=True) == 1:
        raise InputError(f"level must be below 1; for {usual:.0%} intervals, give {usual}")


def flag(name: str, value: object) -> bool:
    """Accept only True or False, since Python takes any word, even "no", as true."""
    if getattr(value, "shape", ()) or value not in (True, False):
        raise InputError(f"{name} must be True or False, not {value!r:.40}")
    return bool(value)


def number(
    name: str, value: object, low: float = 0, high: float = math.inf, *, above: bool = False
) -> float:
    """Accept a finite number from ``low`` to ``high``. With ``above``, ``low`` is refused."""
    if not isinstance(value, bool) and isinstance(value, Real):
        real = float(value)
        if math.isfinite(real) and low <= real <= high and not (above and real == low):
            return real
    limits = f"above {low:g}" if above else f"of at least {low:g}"
    if high < math.inf:
        limits += f" and at most {high:g}"
    raise InputError(f"{name} must be a finite number {limits}, not {value!r}")
