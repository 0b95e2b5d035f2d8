"""Every score of one fitted model, for ``ppl-topics evaluate``."""

from collections.abc import Sequence
from typing import Any

from ppl_topics import metrics
from ppl_topics.corpus import Corpus
from ppl_topics.results import Fit


def evaluate(
    fit: Fit,
    test: Corpus,
    *,
    reference: Corpus | None = None,
    others: Sequence[Fit] = (),
    annealing_steps: int | None = None,
    seed: int = 0,
    fold_in: str = "em",
    with_c_v: bool = False,
) -> dict[str, Any]:
    """The scores as JSON, for the model and for each topic.

    Args:
        fit: the model.
        test: documents that it was not fitted to.
        reference: the documents for coherence; by default ``test``.
        others: fits with other seeds, for each topic's stability.
        annealing_steps: if given, also estimate the marginal likelihood with this many.
        seed: chooses the halves and the chains.
        fold_in: as for ``metrics.perplexity``.
        with_c_v: also give that coherence.
    """
    scored = metrics.completion(fit, test, seed=seed, fold_in=fold_in)
    reference = test if reference is None else reference
    measures = ["npmi", "umass", *["c_v"] * with_c_v]
    by_topic = {name: metrics.coherence(fit, reference, name) for name in measures}
    if others:
        by_topic["stability"] = metrics.stability([fit, *others])[0]
    scores: dict[str, Any] = {
        "perplexity": scored.perplexity,
        "fold_in": "program"
        if fold_in.lower() == "em" and has_own_fold_in(fit)
        else fold_in.lower(),
        "documents": test.num_docs,
        "scored_tokens": float(scored.tokens.sum()),
        "unknown_tokens": scored.unknown_tokens,
        "is_training_corpus": _is_training_corpus(fit, test),
        **{name: float(values.mean()) for name, values in by_topic.items()},
        "diversity": metrics.diversity(fit),
    }
    if annealing_steps is not None:
        marginal = metrics.marginal_likelihood(fit, test, steps=annealing_steps, seed=seed)
        scores["marginal_log_likelihood"] = marginal.log_likelihood
        scores["marginal_standard_error"] = marginal.standard_error
        scores["marginal_perplexity"] = marginal.perplexity
    scores["topics"] = [
        {"topic": topic, **{name: values[topic].item() for name, values in by_topic.items()}}
        | {"name": fit.topic_names[topic], "words": words}
        for topic, words in enumerate(fit.top_words(10))
    ]
    return scores


def has_own_fold_in(fit: Fit) -> bool:
    """Whether the score by "em" follows the fit's model, and not only its topics."""
    return fit.prediction.needs_program or bool(fit.model.parts.proportions.columns)


def _is_training_corpus(fit: Fit, corpus: Corpus) -> bool:
    totals = corpus.align(fit.vocabulary, len(fit.word_totals)).word_totals
    return bool((totals == fit.word_totals).all())
