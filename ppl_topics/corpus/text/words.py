"""From texts to counts: the automatic choices, and the steps in their order."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ppl_topics.corpus.counts import Indices, check_size
from ppl_topics.corpus.input_warnings import warn
from ppl_topics.corpus.settings import TextSettings
from ppl_topics.corpus.sizes import check_document
from ppl_topics.corpus.text import limits, segmenting, stop_words
from ppl_topics.corpus.text.counting import WordReader
from ppl_topics.corpus.text.phrases import Joiner, Phrase, find_phrases
from ppl_topics.corpus.text.removals import Removal
from ppl_topics.corpus.text.stems import merge_by_stem
from ppl_topics.corpus.text.tokens import EntryReader, wildcard
from ppl_topics.errors import InputError

# A matrix needs a column, even for new texts in which no word is left.
NO_WORDS = "(no words)"
# English prose loses about half of its tokens to the stop list.
_USUAL_STOP_SHARE = 0.3
_FEWEST_TOKENS_TO_JUDGE = 200

Texts = Iterable[str] | Iterable[Iterable[str]]
Counted = tuple[sparse.csr_matrix, list[str], TextSettings, list[Removal]]


def count_words(documents: list[Any], settings: TextSettings) -> Counted:
    """Canonical counts, their sorted words, the settings with their choices made, and removals."""
    num_docs, are_strings = len(documents), isinstance(documents[0], str)
    settings = _decide_tokens(settings, documents, are_strings)
    reader = WordReader(documents, settings)
    if settings.phrases is True and settings.found_phrases is None:
        settings = _with_found_phrases(settings, reader, num_docs if are_strings else 0)
    counts, removed = reader.count(_phrases(settings) | reader.lexicon.stop_words.phrases)
    words = reader.lexicon.words
    if not counts.nnz:
        if settings.allow_no_words:
            return sparse.csr_matrix((num_docs, 1), dtype=np.int64), [NO_WORDS], settings, removed
        if any(map(str.strip, words)):
            raise InputError(stop_words.NONE_LEFT)
        has_text = not are_strings or any(map(str.strip, documents))
        why = "numbers, punctuation and markup do not count" if has_text else "all are empty"
        raise InputError(f"the texts hold no words ({why})")
    if not settings.allow_no_words:
        _check_stop_lists(counts, words, settings, removed)
    if settings.stem:
        counts = merge_by_stem(counts, words, settings)

    docs_with_word = counts.getnnz(axis=0)
    settings = limits.decide_limits(settings, docs_with_word, num_docs if are_strings else 0)
    kept, limited = limits.apply_limits(counts, words, docs_with_word > 0, settings)
    columns = sorted(np.flatnonzero(kept).tolist(), key=words.__getitem__)
    # Converting to columns and back is quicker than sorting every row.
    counts = counts[:, columns].tocsc().tocsr()
    check_size(num_docs, len(columns), counts.nnz)
    return counts, [words[column] for column in columns], settings, removed + limited


def words_in_order(
    documents: list[Any], settings: TextSettings
) -> tuple[Indices, Indices, list[str]]:
    """Each token's document and the number of its word, by the settings that counted them."""
    reader = WordReader(documents, settings)
    joiner = Joiner(_phrases(settings) | reader.lexicon.stop_words.phrases, reader.lexicon)
    all_docs, all_words, docs_before = [], [], 0
    for docs, words, num_docs in map(joiner.join, reader.streams()):
        counted = reader.lexicon.is_counted(words)
        all_docs.append(docs[counted] + docs_before)
        all_words.append(words[counted])
        docs_before += num_docs
    return np.concatenate(all_docs), np.concatenate(all_words), reader.lexicon.words


def checked_documents(texts: Any) -> list[Any]:
    """The texts as a list, all strings or all lists of tokens."""
    is_table = hasattr(texts, "columns")
    if is_table or isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable):
        raise InputError(
            f"texts must be a list of strings or of token lists, not one {type(texts).__name__}"
        )
    documents = list(texts)
    if not documents:
        raise InputError("the corpus has no documents")
    for index, document in enumerate(documents):
        if isinstance(document, str) and isinstance(documents[0], str):
            check_document(f"document {index}", len(document))
            continue
        if isinstance(document, bytes | Mapping) or not isinstance(document, Iterable):
            raise InputError(
                f"document {index} is {document!r:.40}, not a string or a list of tokens"
            )
        if isinstance(document, str) != isinstance(documents[0], str):
            raise InputError(f"documents 0 and {index} mix strings and token lists")
        if isinstance(document, Iterator):  # It is read for counts, and again for its excerpt.
            documents[index] = list(document)
    return documents


def _decide_tokens(settings: TextSettings, documents: list[Any], are_strings: bool) -> TextSettings:
    if are_strings and settings.needs_tokenizer and settings.tokenizer is None:
        raise InputError(
            "these words came from your own tokenizer, which cannot be stored: "
            "give it again as tokenizer=, or give lists of tokens"
        )
    if settings.lowercase is None:
        settings = replace(settings, lowercase=are_strings)
    if settings.stop_words == "auto" and not (are_strings or settings.language):
        settings = replace(settings, stop_words=None)
    if not are_strings or settings.tokenizer:
        return settings
    may_be_korean = settings.rules > 2 and settings.language in (None, "korean")
    if may_be_korean and settings.segment is not False:
        is_named = settings.language == "korean"
        if is_named or (settings.segment is None and segmenting.has_korean_particles(documents)):
            settings = replace(settings, language="korean", segment=True, segment_chinese=False)
    if settings.segment is None and settings.rules > 1:
        named, (found, is_unspaced) = settings.language, segmenting.script_of(documents)
        needs_icu = named in ("japanese", "thai") or (is_unspaced and named != "chinese")
        settings = replace(settings, segment=needs_icu, language=named or found)
    if settings.segment_chinese is None:
        is_chinese = settings.language != "japanese" and segmenting.is_unspaced_chinese(documents)
        settings = replace(settings, segment_chinese=is_chinese)
    return settings


def _with_found_phrases(settings: TextSettings, reader: WordReader, num_docs: int) -> TextSettings:
    # A phrase that was then dropped as too rare would take its words with it.
    min_docs = settings.min_docs or limits.automatic_min_docs(num_docs, settings.rules)
    found = find_phrases(
        reader.streams, reader.lexicon.stop_words.phrases, reader.lexicon, min_docs
    )
    if not found:
        warn("phrases= (--phrases) found no words that keep together often enough")
    return replace(settings, found_phrases=tuple(map(" ".join, found)))


def _phrases(settings: TextSettings) -> set[Phrase]:
    if isinstance(settings.phrases, tuple):
        if settings.rules > 2 and wildcard(phrase for phrase in settings.phrases if " " in phrase):
            raise InputError("phrases= (--phrase) takes no * as a wildcard: list each phrase")
        return set(map(EntryReader(settings).words, settings.phrases))
    found = settings.found_phrases if settings.phrases else None
    return {tuple(phrase.split(" ")) for phrase in found or ()}


def _check_stop_lists(
    counts: sparse.csr_matrix, words: list[str], settings: TextSettings, removed: list[Removal]
) -> None:
    stop_words.warn_of_idle_lists(settings, removed)
    stopped = sum(removal.num_tokens for removal in removed if removal.rule in stop_words.RULES)
    num_tokens = counts.data.sum() + stopped
    has_few = num_tokens >= _FEWEST_TOKENS_TO_JUDGE and stopped < _USUAL_STOP_SHARE * num_tokens
    if has_few and settings.stop_words == "auto" and settings.language is None:
        commonest = np.argsort(-np.bincount(counts.indices, counts.data))[: stop_words.COMMONEST]
        stop_words.warn_of_another_language([words[column] for column in commonest])
