"""Corpora: counts, text and metadata. Nothing here imports JAX."""

from ppl_topics.corpus.arguments import as_corpus
from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.settings import TextSettings

__all__ = ["Corpus", "TextSettings", "as_corpus"]
