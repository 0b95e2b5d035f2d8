"""``effects``: from a fit and a formula to draws of the proportions, and regressions on them."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from threadpoolctl import threadpool_limits

from ppl_topics import checks
from ppl_topics.analysis import proportions
from ppl_topics.analysis.regression import Regression
from ppl_topics.analysis.result import Effects
from ppl_topics.corpus import Corpus
from ppl_topics.corpus.design import Design
from ppl_topics.corpus.formulas import formula_of_one, formula_of_some, read_formula
from ppl_topics.corpus.input_warnings import warn
from ppl_topics.corpus.metadata import as_frame, by_id, complete_column, with_labels
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import CACHED_NUMBERS, blocks_of
from ppl_topics.results import Fit
from ppl_topics.results.documents import Documents, documents_of
from ppl_topics.results.training import (
    CorpusNeededError,
    has_all_tokens,
    holds_all_documents,
    whole_corpus,
)

LISTED = 5
FEWEST_CLUSTERS, CLUSTERS_A_COLUMN = 30, 3


def effects(
    fit: Fit,
    formula: str,
    corpus: Corpus | None = None,
    *,
    cluster: str | None = None,
    level: float = 0.95,
    draws: int = 50,
    seed: int = 0,
) -> Effects:
    """Regress each topic's proportion on metadata, allowing for the proportions' uncertainty.

    Every document that has tokens counts once. The proportions are drawn again, for the fit's
    topics, under a prior that follows the formula. So short texts do not shrink the effects.

    Args:
        fit: any fit.
        formula: columns of the metadata, such as "party + s(year)". "label" is the documents'
            labels, if no column has that name.
        corpus: by default the documents that were fitted, which a reopened fit reads again.
            Other documents are folded in.
        cluster: a column whose groups are independent although their documents are not, as the
            paragraphs of one speech are not. By default they are the documents that agree in
            all the formula's columns, if that gives many groups.
        level: of the intervals.
        draws: how many draws of the proportions to take.
        seed: the same seed gives the same result.

    Example:
        >>> effects(fit(DMR(20, "party + year"), corpus), "party + year", corpus).to_frame()
    """
    if not isinstance(fit, Fit):
        raise InputError(f"effects takes a fit, as pt.fit returns, not {fit!r:.60}")
    if not isinstance(corpus, Corpus | None):
        raise InputError(f"corpus must be a Corpus, as read_corpus gives, not {corpus!r:.60}")
    columns = read_formula(formula).columns
    if not columns:
        raise InputError(f"the formula {formula!r} names no column of the metadata")
    checks.level(level, usual=0.95)
    draws, seed = checks.whole_number("draws", draws, 2), checks.whole_number("seed", seed, 0)

    is_reread = corpus is None and bool(fit.training.left_out)
    given, corpus = corpus, _training_corpus(fit) if corpus is None else fit.as_corpus(corpus)
    documents = documents_of(fit, corpus)[0]
    known = _metadata(fit, documents, columns, cluster, is_reread=is_reread)
    used = documents.lengths > 0

    parts = _parts(formula, known)
    texts = [formula, *parts.values()]
    designs = {text: Design.learn(text, known, len(known), standardise=False) for text in texts}
    regressions = _regressions(designs, known, cluster)
    rng = np.random.default_rng(seed)
    if corpus is None or not fit.prediction.is_mixture:
        found = proportions.of_the_fit(fit, documents, draws, rng)
    else:
        x = Design.learn(formula, known, len(known), standardise=True).matrix(known, len(known))
        found = proportions.sampled(fit, corpus, documents, x, draws, rng)
    mean, regressions = _pooled(found.draws, regressions, (len(known), fit.model.num_topics))

    design, regression = designs[formula], regressions[formula]
    notes = list(_lone_terms(design, regression, cluster))
    for note in notes:
        warn(note)
    if cluster is None and regression.is_clustered:
        notes.append(f"documents with the same {' and '.join(columns)} count as one cluster")
    if corpus is not None and not has_all_tokens(fit, corpus):
        notes.append("the documents are not those that were fitted, so they were folded in")
    if not used.all():
        notes.append(f"{(~used).sum():,} documents have no tokens, and are left out")
    notes += _centres(design)
    alone = {names: (designs[text], regressions[text]) for names, text in parts.items()}
    metadata = known[list(columns)].reset_index(drop=True).infer_objects()
    arguments = {"draws": draws, "seed": seed} | ({} if corpus is None else {"corpus": given})
    return Effects(
        fit,
        level,
        cluster,
        metadata,
        found.source,
        notes,
        design,
        regression,
        mean,
        alone,
        arguments,
    )


def _parts(formula: str, known: pd.DataFrame) -> dict[frozenset[str], str]:
    """The formulas behind trends: of each column, and of two that interact or are the only ones."""
    parsed = read_formula(formula)
    parts = {
        frozenset([name]): formula_of_one(formula, name) if known[name].nunique() > 1 else "1"
        for name in parsed.columns
    }
    for term in parsed.terms:
        names = frozenset(column for name in term for column in parsed.factors[name].columns)
        if len(term) == len(names) == 2:
            parts[names] = formula_of_some(formula, names)
    return parts | ({frozenset(parsed.columns): formula} if len(parsed.columns) == 2 else {})


def _centres(design: Design) -> Iterable[str]:
    parsed = read_formula(design.formula)
    for name, factor in parsed.factors.items():
        partners = [one for term in parsed.terms if name in term for one in term if one != name]
        if partners and (centre := design.states[name].get("centre")):
            own = factor.expression if isinstance(factor.expression, str) else name
            others = " and ".join(dict.fromkeys(partners))
            yield f"the effect of {others} is at the mean {own}, {centre:.6g}"


def _pooled(
    draws: Iterable[proportions.Draw], regressions: Mapping[str, Regression], shape: tuple[int, int]
) -> tuple[Float[np.ndarray, "D K"], dict[str, Regression]]:
    """The draws' mean, and the regressions on them. Each block of topics is regressed by itself."""
    blocks = list(blocks_of(np.full(shape[1], shape[0]), CACHED_NUMBERS))
    sums = [np.zeros((2, shape[0], block.stop - block.start)) for block in blocks]
    parts, count = {text: [one] * len(blocks) for text, one in regressions.items()}, 0
    with threadpool_limits(1, "blas"):  # Idle BLAS threads spin, and slow the chain.
        for weights, is_dirichlet in draws:
            count, totals = count + 1, weights.sum(1, float, keepdims=True)
            for place, (block, (means, variances)) in enumerate(zip(blocks, sums, strict=True)):
                theta = weights[:, block] / totals
                means += theta
                variances += (1 - theta) * theta * (is_dirichlet / (totals + 1))
                for own in parts.values():
                    own[place] = own[place].with_draw(theta)
        joined = {
            text: Regression.joined(
                [one.with_variance(of[1] / count) for one, of in zip(own, sums, strict=True)]
            )
            for text, own in parts.items()
        }
    parts.clear()  # Their residuals are as large as the mean.
    return np.hstack([means / count for means, _ in sums]), joined


def _metadata(
    fit: Fit, documents: Documents, columns: Sequence[str], cluster: str | None, *, is_reread: bool
) -> pd.DataFrame:
    """What is known of the documents that have tokens, with the needed columns checked."""
    known = documents.metadata
    if not documents.folded_in and known is not None and fit.doc_metadata is not None:
        known = as_frame(dict(fit.doc_metadata.items()) | dict(known.items()))
    known = with_labels(known, documents.labels)
    known = None if known is None else by_id(known, documents.ids)[documents.lengths > 0]
    for name in (*columns, *([] if cluster is None else [cluster])):
        if is_reread and (known is None or name not in known):
            others = "" if known is None else f" (they have {', '.join(known)})"
            raise InputError(
                f"neither the saved model nor its corpus has a column {name!r} as it was fitted"
                f"{others}; give the corpus (CORPUS) with that column"
            )
        complete_column(known, name, "formula" if name in columns else "cluster")
    assert known is not None
    return known


def _regressions(
    designs: Mapping[str, Design], known: pd.DataFrame, cluster: str | None
) -> dict[str, Regression]:
    """The first design is the whole formula's. A default cluster may not cost any interval."""
    matrices = {text: design.matrix(known, len(known)) for text, design in designs.items()}
    whole = next(iter(matrices.values()))
    groups = _alike(whole) if cluster is None else known[cluster].factorize()[0]
    regressions = {text: Regression.on(x, groups) for text, x in matrices.items()}
    if cluster is None and any(len(one.unknown) for one in regressions.values()):
        return {text: Regression.on(x, None) for text, x in matrices.items()}
    return regressions


def _alike(x: Float[np.ndarray, "D P"]) -> Int[np.ndarray, " D"] | None:
    """Groups of documents with equal covariates, if there are enough groups to show their spread.

    Such documents often come from one source. If they are independent after all, nothing is lost.
    """
    rows, groups = np.unique(x, axis=0, return_inverse=True)
    fewest = max(FEWEST_CLUSTERS, CLUSTERS_A_COLUMN * x.shape[1])
    return groups.ravel() if fewest <= len(rows) <= len(x) / 2 else None


def _training_corpus(fit: Fit) -> Corpus | None:
    """None if it cannot be had, and the fit's own draws serve as well."""
    try:
        return whole_corpus(fit)
    except CorpusNeededError as error:
        can_do_without = not fit.prediction.is_mixture or proportions.prior_is_negligible(fit)
        if can_do_without and holds_all_documents(fit) and not fit.training.left_out:
            return None
        raise CorpusNeededError(
            f"effects need the corpus, and {error}; give CORPUS, or corpus="
        ) from None


def _lone_terms(design: Design, regression: Regression, cluster: str | None) -> Iterable[str]:
    errors = regression.estimates(np.eye(len(design.names)), 0.5).std_error[:, 0]
    if lone := [name for name, error in zip(design.names, errors, strict=True) if np.isnan(error)]:
        yield (
            f"there is no interval for {', '.join(lone[:LISTED])}{', ...' * (len(lone) > LISTED)}, "
            f"since a single {cluster or 'document'} decides each; merge rare categories"
        )
