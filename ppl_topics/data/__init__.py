"""Corpora: counts, text, files and data sets. Nothing here imports JAX."""

from ppl_topics.data.corpus import Corpus, as_corpus
from ppl_topics.data.reading import read_corpus
from ppl_topics.data.settings import TextSettings

__all__ = ["Corpus", "TextSettings", "as_corpus", "read_corpus"]
