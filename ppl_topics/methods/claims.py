"""What a method says that it computes. ``crosscheck`` holds it to that.

A claim holds no update. The other side of each relation comes from the model's program.

Example:
    >>> class MyEM(Method):
    ...     claim = claims.EMStep(priors="mode")
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, get_args, get_origin, get_type_hints

from ppl_topics.errors import InputError

__all__ = [
    "Claim",
    "CoordinateAscent",
    "EMStep",
    "ExpectedConditional",
    "FixedPoint",
    "GibbsSweep",
    "MarkovKernel",
    "NaturalGradient",
    "Schedule",
    "StochasticCounts",
]


@dataclass(frozen=True, kw_only=True)
class Claim:
    """The base of the claims below."""

    statement: ClassVar[str]

    def __post_init__(self) -> None:
        for name, kind in get_type_hints(type(self)).items():
            if get_origin(kind) is Literal and (value := getattr(self, name)) not in get_args(kind):
                choices = " or ".join(map(repr, get_args(kind)))
                raise InputError(f"a claim's {name} must be {choices}, not {value!r:.40}")

    def __str__(self) -> str:
        return self.statement


@dataclass(frozen=True, kw_only=True)
class Density(Claim):
    """The density that a point estimate climbs: ℓ(θ^τ, φ^τ) / τ + Σ a log θ + Σ b log φ.

    Attributes:
        priors: how Dirichlet priors enter a and b. "mode" adds α − 1 and β − 1, which is MAP
            estimation, and "pseudo-counts" adds α and β.
        doc_smoothing, word_smoothing: further pseudo-counts.
        tau: τ; one for each step, of which the last is kept; a function that gives it from the
            ``Placement``; or None for the "tau" that the method's ``tuned`` reports.
        reports: the objective: that "density", the "likelihood" ℓ alone, or the program's own
            "log joint", with all its constants.
    """

    priors: Literal["mode", "pseudo-counts"] = "mode"
    doc_smoothing: float = 0.0
    word_smoothing: float = 0.0
    tau: Any = 1.0
    reports: Literal["density", "likelihood", "log joint"] = "density"


@dataclass(frozen=True, kw_only=True)
class EMStep(Density):
    """A step is one E step and one M step for a :class:`Density`.

    Attributes:
        doc_counts: from the documents' expected counts and their lengths, the counts that the M
            step uses, for a method that thins them out.
        momentum: from the number of steps accepted in a row, the power w in new (new / old)^w, by
            which M steps are extrapolated. A step that would lower the density is discarded.
        held_out: the share of the tokens on which τ is chosen, and a function that gives, from the
            method's ``data``, the documents' lengths in the rest and in that share.
    """

    statement = "each step is an EM step for the model's density"

    doc_counts: Callable[[Any, Any], Any] | None = None
    momentum: Callable[[int], float] | None = None
    held_out: tuple[float, Callable[[Any], tuple[Any, Any]]] | None = None


@dataclass(frozen=True, kw_only=True)
class Bound(Claim):
    """The ELBO of the posterior's ``guide`` on the model's program, with q(z) at its optimum.

    Attributes:
        learns: whether the method also sets the program's parameters, such as open priors.
        softmax_bound: for a method that puts log E Σ exp η in the place of E log Σ exp η. It maps
            "doc_topic" or "topic_word" to the site that holds its logits η. If they are one short,
            the last logit is zero. A function gives that mapping for a model.
    """

    learns: bool = True
    softmax_bound: Mapping[str, str] | Callable[[Any], Mapping[str, str]] = field(
        default_factory=dict
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        bound = {} if callable(self.softmax_bound) else self.softmax_bound
        if not isinstance(bound, Mapping) or bound.keys() - {"doc_topic", "topic_word"}:
            raise InputError(
                "softmax_bound must map 'doc_topic' or 'topic_word' to the site of its logits, "
                f"such as {{'doc_topic': 'eta'}}, not {bound!r:.40}"
            )


@dataclass(frozen=True, kw_only=True)
class CoordinateAscent(Bound):
    """Each step reports a :class:`Bound` and raises it, until nothing can raise it further.

    For a ``MeanField`` of LDA or DMR it says more: a step sets γ and ρ to their optimum under the
    last q(z), then the open priors to theirs, and then q(z).
    """

    statement = "each step is coordinate ascent on the model's ELBO"


@dataclass(frozen=True, kw_only=True)
class FixedPoint(Density, Bound):
    """Steps on the whole corpus end at a maximum of a :class:`Bound`, or of a :class:`Density`.

    It cannot pass a method that takes random steps or minibatches, since with a falling rate a
    wrong step ends as near to that maximum as the right one.
    """

    statement = "it ends at a stationary point of the model's objective"


@dataclass(frozen=True, kw_only=True)
class Minibatched(Claim):
    """A step visits each of the minibatches of ``placement.minibatches(batch_size)`` once.

    Attributes:
        batch_size: the most documents in a minibatch.
        rate: the length of the t-th move of the topics, counting from one.
        local_steps: the E steps on a minibatch. The last of them also gives the counts of words.
        doc_rate: how far each E step moves a document, as a number or a function of t.
        scale: whether a minibatch stands for the corpus by its share of the "documents" or of the
            "tokens".
        total_docs: the documents that a minibatch stands for; by default those of the corpus.
        shuffles: whether the key chooses the order of the minibatches.
    """

    batch_size: int
    rate: Callable[[int], float]
    local_steps: int = 1
    doc_rate: float | Callable[[int], float] = 1.0
    scale: Literal["documents", "tokens"] = "documents"
    total_docs: float | None = None
    shuffles: bool = True


@dataclass(frozen=True, kw_only=True)
class NaturalGradient(Minibatched):
    """Each minibatch moves ρ along the natural gradient of the ELBO, as in online VB.

    Attributes:
        learns: whether an open α moves at ``rate`` to its optimum for the minibatch, and an open
            β is the optimum for ρ.
    """

    statement = "each minibatch takes a natural-gradient step on the model's ELBO"

    learns: bool = True


@dataclass(frozen=True, kw_only=True)
class StochasticCounts(Minibatched):
    """Each minibatch moves the expected counts, as in stochastic CVB0 and online EM.

        E step:  P(z | d, w) ∝ θ[d,z] φ[z,w], where θ ∝ α + docs and φ ∝ β + words
        docs  ← (1 − doc_rate) docs + doc_rate × the document's counts
        words ← (1 − rate) words + rate × scale × the minibatch's counts

    The priors stay as they are.

    Attributes:
        counts: from the state, ``docs`` (D x K) and ``words`` (V x K). By default they are read
            from a ``MeanField`` whose γ is α + docs, and whose ρ is β + words.
        reports: the objective: the "likelihood" of the corpus at θ and φ, or the "density" that
            adds Σ α log θ + Σ β log φ to it.
    """

    statement = "each minibatch moves the expected counts towards its own, scaled up"

    counts: Callable[[Any], tuple[Any, Any]] | None = None
    reports: Literal["likelihood", "density"] = "likelihood"


@dataclass(frozen=True, kw_only=True)
class ExpectedConditional(Claim):
    """A step gives each entry the model's conditional of one token, at the expected counts.

    The objective is the log-likelihood at the posterior means.

    Attributes:
        shares: from the ``data`` and the state, each entry's document, word, count and η.
        ahead: whether the state's η is already one update past its posterior.
        learns: whether open priors take one step of Minka's fixed point for expected counts.
    """

    statement = "each step is the model's conditional of one token, at the expected counts"

    shares: Callable[[Any, Any], tuple[Any, Any, Any, Any]]
    ahead: bool = False
    learns: bool = True


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """Which samples make a sampler's posterior, and when it learns its priors.

    Attributes:
        burn_in, thin: the kept steps are burn_in + thin, burn_in + 2 thin, and so on.
        num_draws: how many of the last of them are stored.
        learning_every: open priors are updated in step 1 and then so often, during burn-in.
            A Dirichlet's own concentration takes a step of Minka's fixed point. None for never.
        largest_move: coefficients from which α follows take Newton's step on Minka's bound,
            shortened for each topic so that no log α moves by more than this.
    """

    burn_in: int
    thin: int
    num_draws: int
    learning_every: int | None = None
    largest_move: float = 1.0


@dataclass(frozen=True, kw_only=True)
class MarkovKernel(Claim):
    """A step leaves the posterior unchanged, and ``init`` begins at its start.

    So a start that is drawn from the posterior gives topics that are drawn from it. The objective
    is log p(words, topics), averaged over the chains.

    Attributes:
        topics: from the state, each token's topic, in order of document and then of word. Several
            chains have a first axis.
        chains: how many independent chains there are.
        values: from the state, the model's parameters by name, if it learns any.
        schedule: if it keeps samples as ``Gibbs`` does, they are checked one by one.
    """

    statement = "each step is a Markov kernel that leaves the model's posterior unchanged"

    topics: Callable[[Any], Any]
    chains: int = 1
    values: Callable[[Any], dict[str, Any]] | None = None
    schedule: Schedule | None = None


@dataclass(frozen=True, kw_only=True)
class GibbsSweep(MarkovKernel):
    """A step draws each token's topic in turn from the model's conditional, given all the others.

    Attributes:
        frozen_words: the counts of words are those from before the step, less the token itself.
        rounds: a step is so many rounds. Round r draws at once every token whose place in its
            document is r modulo ``rounds``, so a draw sees only the rounds before its own.

    With either of these, the chain does not leave the posterior unchanged, so the check reports
    its distance from the posterior.
    """

    frozen_words: bool = False
    rounds: int | None = None

    def __str__(self) -> str:
        frozen = ", with the counts of words frozen for a pass" if self.frozen_words else ""
        rounds = f" in {self.rounds} rounds" if self.rounds else ""
        return f"each token is drawn from the model's conditional{rounds}{frozen}"
