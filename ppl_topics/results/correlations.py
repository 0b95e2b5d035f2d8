"""Which topics go together in documents."""

from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Float

from ppl_topics.errors import InputError
from ppl_topics.results.convert import topic_labels

if TYPE_CHECKING:
    import pandas as pd

    from ppl_topics.results.fit import Fit

DRAWN_ROWS, MOST_DRAWS = 20_000, 20


def topic_correlations(fit: "Fit") -> "pd.DataFrame":
    """Pearson's correlation between each two topics' proportions θ, across the fitted documents.

    It is not the correlation of the logits η, nor a likeness of words. Proportions sum to one, so
    K topics that have nothing to do with each other come out near −1 / (K − 1). Documents without
    tokens are left out, and a topic whose proportion never varies has zeros.

    Where the prior can correlate topics, θ is drawn from the posterior, since the means of short
    texts would exaggerate. Under a Dirichlet prior the means are used, and understate instead.
    """
    import pandas as pd

    rows = _proportions(fit)
    centred = rows - rows.mean(0)
    lengths = np.linalg.norm(centred, axis=0)
    scaled = centred / np.where(lengths > 1e-12, lengths, np.inf)
    matrix = np.clip(scaled.T @ scaled, -1, 1)
    np.fill_diagonal(matrix, 1)
    labels = topic_labels(fit)
    return pd.DataFrame(matrix, labels, labels).rename_axis(index="topic")


def _proportions(fit: "Fit") -> Float[np.ndarray, "rows K"]:
    used = fit.doc_lengths > 0
    if fit.model.parts.proportions.is_conjugate:
        return fit.doc_topic[used]
    try:
        draws = fit.posterior.draw(min(-(-DRAWN_ROWS // int(used.sum())), MOST_DRAWS)).doc_topic
    except InputError:  # The posterior is a point.
        return fit.doc_topic[used]
    return np.vstack(list(draws[:, used])).astype(float)
