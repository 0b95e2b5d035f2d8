"""One split of a corpus, and how every fit of its training side is scored."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from jaxtyping import Bool

from ppl_topics import checks, metrics
from ppl_topics.corpus import Corpus, as_corpus
from ppl_topics.corpus.copies import originals_of
from ppl_topics.corpus.recounting import counted_for
from ppl_topics.errors import InputError, InputWarning
from ppl_topics.experiments.options import Options
from ppl_topics.identity import digest, digest_of_counts
from ppl_topics.metrics.held_out import ALPHA, Completion, fold_in_for
from ppl_topics.metrics.splitting import declared_groups, sides_of
from ppl_topics.models import Entries, Model
from ppl_topics.ppl.sites import Program
from ppl_topics.ppl.structure import holds_array_of
from ppl_topics.results import Fit
from ppl_topics.results.scored_run import ScoredRun

SHORTEST_COPY = 5  # Documents of fewer tokens are often the same by chance.


class HeldOut:
    """The training and test documents of an experiment.

    Test documents that were kept together are not independent, so each such group counts as one.

    Attributes:
        metadata: that of the whole corpus, by which a model is coded, so as to lose no category.
        tokens: how many are scored in each test document or group.
        description: what a store must share with this split.
    """

    def __init__(self, corpus: Corpus, models: Sequence[Model], options: Options) -> None:
        corpus, seed = as_corpus(corpus, *models), options.split_seed
        self.metadata, self.is_own_split = corpus.metadata, options.test is None
        self._num_docs, copies = len(corpus), 0
        self.seed = checks.whole_number("split_seed", seed, minimum=0)
        if self.is_own_split:
            is_train, is_test, groups = sides_of(corpus, options.test_share, seed, options.split_by)
            if options.drops_copies:
                kept = is_train.sum() + is_test.sum()
                is_train, is_test = (_once(corpus, side) for side in (is_train, is_test))
                copies = int(kept - is_train.sum() - is_test.sum())
            self.train, self.test = corpus.subset(is_train), corpus.subset(is_test)
            self._groups = np.unique(groups[is_test], return_inverse=True)[1]
        else:
            rules = corpus.text_settings, corpus.vocabulary, corpus.word_totals
            self.train, self.test = corpus, counted_for(as_corpus(options.test, *models), *rules)
            by = np.arange(len(self.test)) if options.split_by is None else options.split_by
            self._groups = np.unique(declared_groups(self.test, by), return_inverse=True)[1]
        aligned = self.test.align(self.train.vocabulary, self.train.num_words).counts
        scored = aligned[:, self.train.word_totals > 0]
        if not scored.nnz:
            raise InputError("there is nothing to score: no test token is a word that training saw")
        if not self.is_own_split:
            _warn_of_copies(self.train.counts, aligned)
        self.tokens = np.bincount(self._groups, np.ravel(scored.sum(1)))
        self.fold_in = fold_in_for(options.fold_in, scored)
        self.description: dict[str, Any] = {
            "train_documents": self.train.num_docs,
            "test_documents": self.test.num_docs,
            "words": self.train.num_words,
            "scored_tokens": scored.sum().item(),
            "unknown_tokens": round(self.test.num_tokens - scored.sum().item(), 6),
            "seed": self.seed,
            "digest": digest_of_counts(self.train.counts) + digest_of_counts(aligned),
        }
        self.description |= {"copies_left_out": copies} if copies else {}
        if len(self.tokens) < len(self.test):
            self.description["groups"] = digest(self._groups.astype("<i8").tobytes())

    def completion(self, fit: Fit) -> Completion:
        options: dict[str, Any] = {"seed": self.seed, "fold_in": self.fold_in}
        return metrics.completion(fit, self.test, **options, **self._assumed(fit))

    def scored(self, run: ScoredRun, fit: Fit, **settings: Any) -> ScoredRun:
        """The run with this fit's scores, topics and warnings, and with further settings."""
        scored = self.completion(fit)
        measures = {
            "perplexity": scored.perplexity,
            "coherence": float(metrics.coherence(fit, self.train).mean()),
            "diversity": metrics.diversity(fit),
        }
        scored_by = "program" if has_own_fold_in(fit) and self.fold_in == "em" else "topics"
        assumed = {f"assumed_{name}": value for name, value in self._assumed(fit).items()}
        return replace(
            run,
            settings=run.settings | {"scored_by": scored_by} | assumed | settings,
            warnings=fit.warnings,
            status=str(fit.status),
            measures=measures,
            topic_word=fit.topic_word.astype(np.float32),
            log_likelihood=np.bincount(self._groups, scored.log_likelihood),
        )

    def check_model(self, model: Model, guide: Program | None) -> None:
        """Refuse a model that cannot read the test's metadata, or that the split would mislead."""
        if model.parts.columns:
            model.coded_for(self.metadata).read_metadata(self.test.metadata)
        if not self.is_own_split or (model.parts.are_conjugate and guide is None):
            return
        counts, metadata = self.train.counts, model.read_metadata(self.train.metadata)
        entries = Entries.from_counts(counts, metadata=metadata)
        holds_rows, whole = False, self._num_docs
        with suppress(Exception):  # A program that cannot run fails in its own run, on record.
            holds_rows = any(holds_array_of(x, entries, whole) for x in (model.program, guide) if x)
        if holds_rows and whole not in (counts.shape[1], model.num_topics):
            raise InputError(
                f"the program or guide of {type(model).__name__} holds an array with a row for "
                "each document, and a split would pair those with the wrong documents: put them "
                "in corpus.metadata and name them in metadata_columns"
            )

    def check_given(self, name: str, fit: Fit) -> None:
        """Refuse a fit that may have seen the test documents, or would be scored on other words."""
        known = self.train.align(fit.vocabulary, len(fit.word_totals))
        if not np.allclose(known.word_totals, fit.word_totals):
            raise InputError(
                f"{name} is not of the training documents, so it may have seen the test: "
                "make train, test = metrics.split(corpus), fit it to train, and compare on "
                "train with test=test"
            )
        if not np.isclose(known.num_tokens, self.train.num_tokens, rtol=1e-12):
            raise InputError(
                f"{name} lacks some of the training words, so it would be scored on other "
                "tokens: compare on train.align(fit.vocabulary, len(fit.vocabulary))"
            )

    def _assumed(self, fit: Fit) -> dict[str, Any]:
        """So that PLSA can stand beside LDA, a fit with no α is sampled under the usual one."""
        has_none = self.fold_in == "sampled" and fit.doc_prior is None and not has_own_fold_in(fit)
        return {"alpha": float(ALPHA)} if has_none else {}


def has_own_fold_in(fit: Fit) -> bool:
    """Whether the score by "em" follows the fit's model, and not only its topics."""
    return fit.prediction.needs_program or bool(fit.model.parts.columns)


def _once(corpus: Corpus, is_chosen: Bool[np.ndarray, " docs"]) -> Bool[np.ndarray, " docs"]:
    """The chosen documents, with only the first of any copies."""
    chosen, is_kept = np.flatnonzero(is_chosen), is_chosen.copy()
    is_first = originals_of(corpus.counts[chosen]) == np.arange(len(chosen))
    is_kept[chosen] = is_first | (corpus.doc_lengths[chosen] < SHORTEST_COPY)
    return is_kept


def _warn_of_copies(train: sp.csr_matrix, test: sp.csr_matrix) -> None:
    size, is_long = train.shape[0], np.ravel(test.sum(1)) >= SHORTEST_COPY
    if seen := (originals_of(sp.vstack([train, test], "csr"))[size:] < size)[is_long].sum():
        warnings.warn(
            f"{seen:,} of the {test.shape[0]:,} test documents are copies of training documents, "
            "which favours fits that memorise; metrics.split keeps copies together",
            InputWarning,
            stacklevel=5,
        )
