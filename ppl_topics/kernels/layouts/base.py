"""What the sweep asks of a layout."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from jaxtyping import Array, Float

from ppl_topics.kernels.arrays import AnyArray, Scalar
from ppl_topics.value import Value


class Sums(NamedTuple):
    """Expected topic counts, ℓ, and the smallest normaliser s that was met.

    ``words`` is None if the layout was made for documents only.
    """

    docs: Float[Array, "D K"]
    words: Float[Array, "V K"] | None
    log_likelihood: Scalar
    smallest: Scalar


class Layout(Value, ABC):
    """The non-zero counts, arranged for one kind of device."""

    @abstractmethod
    def sums(self, a: Float[AnyArray, "D K"], b: Float[AnyArray, "V K"]) -> Sums:
        """The sweep under responsibilities proportional to a[d,k] b[v,k]."""

    @abstractmethod
    def sums_in_log_space(self, a: Float[AnyArray, "D K"], b: Float[AnyArray, "V K"]) -> Sums:
        """The sweep under exp(a[d,k] + b[v,k]). It cannot underflow, but it is much slower."""
