"""How topics' prevalence changes with what is known about the documents."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float

from ppl_topics import checks
from ppl_topics.analysis import proportions
from ppl_topics.analysis.regression import Estimates, Regression
from ppl_topics.data import Corpus
from ppl_topics.data.design import INTERCEPT, Design, category_name
from ppl_topics.data.doubts import warn
from ppl_topics.data.formulas import read_formula
from ppl_topics.data.metadata import complete_column, with_labels
from ppl_topics.errors import InputError
from ppl_topics.results import Fit
from ppl_topics.results.documents import documents_of

if TYPE_CHECKING:
    import pandas as pd

GRID_POINTS = 60
AVERAGED_ROWS = 2000
NOTABLE_SHRINKAGE = 0.05
LISTED = 5
PRINTED_ROWS = 200


@dataclass(frozen=True, eq=False, repr=False)
class Effects:
    """What :func:`effects` returns. Prevalence is a topic's mean proportion in documents.

    Attributes:
        fit: the fit that it is of.
        level: the share of the time that an interval should hold the truth.
        cluster: the column whose groups were taken to be independent, if there is one.
        metadata: the formula's columns, for the documents that were used.
        source: where the draws of the proportions came from.
        notes: what a reader should know before trusting the figures.
    """

    fit: Fit
    level: float
    cluster: str | None
    metadata: "pd.DataFrame"
    source: str
    notes: list[str]
    design: Design
    regression: Regression

    @property
    def formula(self) -> str:
        return self.design.formula

    @property
    def terms(self) -> list[str]:
        """The formula's coefficients, without the intercept."""
        return [name for name in self.design.names if name != INTERCEPT]

    def to_frame(self) -> "pd.DataFrame":
        """Each topic's change in prevalence for each term, with the other terms held fixed.

        A category's is from the first category, a number's is for one unit, and a date's is for
        a year. The columns are topic, term, estimate, std_error, low and high.
        """
        chosen = np.eye(len(self.design.names))[[name != INTERCEPT for name in self.design.names]]
        return self._table("term", self.terms, self.regression.estimates(chosen, self.level))

    def prevalence(self, column: str, values: Iterable[Any] | None = None) -> "pd.DataFrame":
        """Each topic's prevalence if every document had a value, and all else stayed as it is.

        Args:
            column: one that the formula names.
            values: by default its categories, or points across its range.
        """
        values = self.values_of(column) if values is None else values
        if isinstance(values, str) or not isinstance(values, Iterable):
            values = [values]
        rows = self._mean_rows(column, values := list(values))
        return self._table("value", values, self.regression.estimates(rows, self.level))

    def contrast(self, column: str, value: Any, reference: Any) -> "pd.DataFrame":
        """Each topic's prevalence at one value of a column, less that at another."""
        rows = self._mean_rows(column, [value, reference])
        found = self.regression.estimates(rows[:1] - rows[1:], self.level)
        return self._table("term", [f"{column}: {value} − {reference}"], found)

    def is_categorical(self, column: str) -> bool:
        """Whether the formula takes the column as categories, or it has only two values."""
        return self._categories(column) is not None or self.metadata[column].nunique() == 2

    def values_of(self, column: str) -> list[Any]:
        """A column's categories, with the reference first; or points across its range."""
        import pandas as pd

        levels, distinct = self._categories(column), self.metadata[column].drop_duplicates()
        if levels is not None:
            return sorted(distinct, key=lambda value: levels.index(category_name(value)))
        if len(distinct) <= GRID_POINTS:
            return sorted(distinct)
        if distinct.dtype.kind in "MO":
            return list(pd.date_range(distinct.min(), distinct.max(), GRID_POINTS))
        if distinct.dtype.kind == "m":
            return list(pd.timedelta_range(distinct.min(), distinct.max(), GRID_POINTS))
        points = np.linspace(distinct.min(), distinct.max(), GRID_POINTS)
        return (points.round().astype(int) if distinct.dtype.kind in "iu" else points).tolist()

    def _categories(self, column: str) -> list[str] | None:
        if column not in self.metadata:
            raise InputError(f"the formula {self.formula!r} has no column {column!r}")
        factors = read_formula(self.formula).factors
        states = [self.design.states[n] for n, one in factors.items() if one.expression == column]
        return next((state["levels"] for state in states if "levels" in state), None)

    def _mean_rows(self, column: str, values: list[Any]) -> Float[np.ndarray, "values P"]:
        """For each value, the design's mean row once all documents are given that value."""
        if not values:
            raise InputError("give at least one value, or leave values out")
        given = self._as_values_of(column, values)
        others = self.metadata.assign(**{column: 0})
        sizes = others.groupby(list(others), observed=True).size()
        if len(sizes) > AVERAGED_ROWS:  # documents at equal steps through their sorted order
            steps = (np.arange(AVERAGED_ROWS) + 0.5) * len(others) / AVERAGED_ROWS
            sizes = sizes.iloc[np.searchsorted(sizes.cumsum(), steps)].clip(upper=1)
        kinds = sizes.index.to_frame(index=False)
        rows = (self.design.matrix(kinds.assign(**{column: one}), len(kinds)) for one in given)
        return np.array([np.average(row, 0, sizes) for row in rows])

    def _as_values_of(self, column: str, values: list[Any]) -> Iterable[Any]:
        """Numbers and dates may be given as text, and a category by its name."""
        import pandas as pd

        if self.is_categorical(column):
            known = {category_name(value): value for value in self.values_of(column)}
            if all(category_name(value) in known for value in values):
                return [known[category_name(value)] for value in values]
            if self._categories(column) is not None:
                raise InputError(
                    f"the column {column!r} holds {', '.join(known):.200}, not {values!r:.60}"
                )
        kind, given = self.metadata[column].dtype.kind, pd.Series(values)
        try:
            if kind in "MO":
                return pd.to_datetime(given.astype(str), format="mixed", utc=True)
            return pd.to_timedelta(given) if kind == "m" else pd.to_numeric(given)
        except (TypeError, ValueError):
            takes = {"M": "dates", "O": "dates", "m": "durations"}.get(kind, "numbers")
            raise InputError(f"the column {column!r} takes {takes}, not {values!r:.60}") from None

    def _table(self, name: str, labels: list[Any], found: Estimates) -> "pd.DataFrame":
        import pandas as pd

        topics = [k if given == str(k) else given for k, given in enumerate(self.fit.topic_names)]
        keys = {"topic": topics * len(labels), name: [one for one in labels for _ in topics]}
        return pd.DataFrame(keys | {part: x.ravel() for part, x in found._asdict().items()})

    def __repr__(self) -> str:
        lines = [f"Changes in prevalence by {self.formula}, with {100 * self.level:g}% intervals"]
        curves = [name for name, state in self.design.states.items() if "knots" in state]
        table = self.to_frame()
        table = table[[not any(f"{name}[" in term for name in curves) for term in table["term"]]]
        if len(table):
            style = {"float_format": "{:.3g}".format, "max_rows": PRINTED_ROWS}
            lines.append(table.to_string(index=False, **style))
        lines += [f"{name} is a curve, whose coefficients say little: plot it." for name in curves]
        return "\n".join([*lines, *(f"Note: {note}." for note in self.notes)])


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

    Every document that has tokens counts once. A prior that all documents share, as in LDA,
    shrinks effects towards zero in short texts. ``DMR`` with the same formula does not.

    Args:
        fit: any fit.
        formula: columns of the metadata, such as "party + s(year)". "label" is the documents'
            labels, if no column has that name.
        corpus: by default the documents that were fitted, with the metadata that the fit kept.
            Other documents are folded in. DMR's intervals need the corpus.
        cluster: a column whose groups are independent although their documents are not, as the
            paragraphs of one speech are not. Without it, such intervals are too narrow.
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
    if checks.number("level", level, high=1, above=True) == 1:
        raise InputError("level must be below 1; for 95% intervals, give 0.95")
    draws, seed = checks.whole_number("draws", draws, 2), checks.whole_number("seed", seed, 0)

    documents = documents_of(fit, corpus)[0]
    known = documents.metadata
    if documents.folded_in:
        found = proportions.of_new_documents(fit, corpus, documents, draws, seed)
    else:
        found = proportions.of_training_documents(fit, corpus, draws, seed)
        if known is not None and fit.doc_metadata is not None:
            known = fit.doc_metadata.assign(**known)
    known = with_labels(known, documents.labels)
    for name in (*columns, *([] if cluster is None else [cluster])):
        complete_column(known, name, "formula" if name in columns else "cluster")
    assert known is not None
    used = found.lengths > 0
    known = known[used].reset_index(drop=True)
    design = Design.learn(formula, known, len(known), standardise=False)
    regression = Regression.of(
        design.matrix(known, len(known)),
        None if found.mean is None else found.mean[used],
        (theta[used] for theta in found.draws),
        None if cluster is None else known[cluster].factorize()[0],
    )

    doubts = [*found.doubts, *_lone_terms(design, regression, cluster)]
    for doubt in doubts:
        warn(doubt)
    notes = [*doubts, *_shrinkage(fit, columns)]
    if documents.folded_in:
        notes.append("the documents are not those that were fitted, so they were folded in")
    if not used.all():
        notes.append(f"{(~used).sum():,} documents have no tokens, and are left out")
    metadata = known[list(columns)].infer_objects()
    return Effects(fit, level, cluster, metadata, found.source, notes, design, regression)


def _lone_terms(design: Design, regression: Regression, cluster: str | None) -> Iterable[str]:
    errors = regression.estimates(np.eye(len(design.names)), 0.5).std_error[:, 0]
    if lone := [name for name, error in zip(design.names, errors, strict=True) if np.isnan(error)]:
        yield (
            f"there is no interval for {', '.join(lone[:LISTED])}{', ...' * (len(lone) > LISTED)}, "
            f"since a single {cluster or 'document'} decides each; merge rare categories"
        )


def _shrinkage(fit: Fit, columns: Iterable[str]) -> Iterable[str]:
    """The prior's share of a document's posterior mean is the share of an effect that is lost."""
    unknown = [name for name in columns if name not in fit.model.metadata_columns]
    if unknown and (alpha := fit.doc_priors()) is not None:
        weight, lengths = alpha.sum(1), fit.doc_lengths
        share = (weight / (weight + lengths))[lengths > 0].mean()
        if share >= NOTABLE_SHRINKAGE:
            yield (
                f"the model's prior does not know of {', '.join(unknown)}, and in texts this short "
                f"it shrinks such effects towards zero by about {share:.0%} or more; DMR with "
                "this formula does not"
            )
