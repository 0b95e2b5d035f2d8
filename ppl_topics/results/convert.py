"""A fit in the forms that pandas, pyLDAvis and ArviZ take. Each library loads when it is used."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ppl_topics import checks
from ppl_topics.errors import InputError
from ppl_topics.metrics import rank_words

if TYPE_CHECKING:
    import pandas as pd

    from ppl_topics.results.fit import Fit

# pyLDAvis takes logarithms and ratios of probabilities, which exact zeros would make NaN.
NEARLY_ZERO = 1e-30


def topic_word_frame(fit: "Fit") -> "pd.DataFrame":
    """P(word | topic), with a row for each topic and a column for each word."""
    import pandas as pd

    frame = pd.DataFrame(fit.topic_word, topic_labels(fit), fit.vocabulary, copy=True)
    return frame.rename_axis(index="topic", columns="word")


def top_words_frame(
    fit: "Fit",
    count: int = 10,
    *,
    by: str = "probability",
    weight: float | None = None,
    at: Mapping[str, Any] | None = None,
) -> "pd.DataFrame":
    """``top_words`` with a row for each: topic, name, share, rank, word and P(word | topic)."""
    import pandas as pd

    table, count = topics_at(fit, at), checks.whole_number("count", count)
    ranked = rank_words(table, fit.word_totals, by, weight, count=count)
    topics, ranks = np.indices(ranked.shape).reshape(2, -1)
    words, names = fit.vocabulary or range(len(fit.word_totals)), fit.topic_names
    columns = {
        "topic": topics,
        "name": [names[topic] for topic in topics],
        "share": fit.topic_shares[topics],
        "rank": ranks + 1,
        "word": [str(words[word]) for word in ranked.flat],
        "probability": table[topics, ranked.ravel()],
    }
    return pd.DataFrame(columns)


def topics_at(fit: "Fit", at: Mapping[str, Any] | None) -> np.ndarray:
    """The topics of one period or group, or else ``topic_word``."""
    if not isinstance(at, Mapping | None):
        raise InputError(f"at must be a mapping such as {{'year': 1995}}, not {at!r:.40}")
    return fit.topic_word if at is None else fit.topic_word_at(**at)


def doc_topic_frame(fit: "Fit") -> "pd.DataFrame":
    """P(topic | document), with a column for each topic. The index is the id, and any label."""
    import pandas as pd

    index = pd.Index(fit.doc_ids, name="id")
    if fit.doc_labels is not None:
        index = pd.MultiIndex.from_arrays([index, fit.doc_labels], names=["id", "label"])
    return pd.DataFrame(fit.doc_topic, index, topic_labels(fit), copy=True).rename_axis(
        columns="topic"
    )


def history_frame(fit: "Fit") -> "pd.DataFrame":
    """The objective, seconds and passes after each step, counted from 1."""
    import pandas as pd

    columns = {name: getattr(fit.history, name) for name in ("objective", "seconds", "passes")}
    return pd.DataFrame(columns, pd.RangeIndex(1, len(fit.history) + 1, name="step"))


def to_pyldavis(fit: "Fit") -> dict[str, Any]:
    """The arguments of ``pyLDAvis.prepare``, under which topic k is shown as k + 1.

    Example:
        >>> pyLDAvis.prepare(**fit.to_pyldavis())
    """
    return {
        "topic_term_dists": np.maximum(fit.topic_word, NEARLY_ZERO),
        "doc_topic_dists": np.maximum(fit.doc_topic, NEARLY_ZERO),
        "doc_lengths": np.array(fit.doc_lengths),
        "vocab": list(fit.vocabulary or map(str, range(len(fit.word_totals)))),
        "term_frequency": np.array(fit.word_totals),
        "sort_topics": False,
    }


def to_arviz(fit: "Fit") -> Any:
    """A sampler's draws: an ``InferenceData`` before ArviZ 1.0, and a ``DataTree`` from then on."""
    dims = {"doc_topic": ["document", "topic"], "topic_word": ["topic", "word"]}
    chains = fit.posterior.chains()
    if chains is None or not chains["doc_topic"].size:
        raise InputError("this fit has no draws for ArviZ: they come from Gibbs and NUTS")
    try:
        import arviz
    except ImportError as error:
        raise InputError(
            "to_arviz needs the arviz extra (pip install 'ppl-topics[arviz]')"
        ) from error

    groups: dict[str, Any] = {"posterior": {name: chains[name] for name in dims}}
    if "diverging" in chains:
        groups["sample_stats"] = {"diverging": chains["diverging"]}
    coords = {
        "document": fit.doc_ids,
        "topic": np.array(topic_labels(fit)),
        "word": fit.vocabulary or np.arange(len(fit.word_totals)),
    }
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, coords=coords, dims=dims)
    return arviz.from_dict(groups, coords=coords, dims=dims)


def topic_labels(fit: "Fit") -> list[int | str]:
    """A topic's name, if it has one, or else its number."""
    return [topic if name == str(topic) else name for topic, name in enumerate(fit.topic_names)]
