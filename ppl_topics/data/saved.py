"""The saved corpus: counts, words, ids, labels and text settings in one archive."""

from dataclasses import replace

from scipy import sparse

from ppl_topics.data.archive import read_archive, write_archive
from ppl_topics.data.corpus import Corpus
from ppl_topics.data.settings import TextSettings
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike

KIND = "corpus"
VERSION = 1


def save_corpus(corpus: Corpus, path: PathLike) -> None:
    counts, settings = corpus.counts, corpus.text_settings
    header = {
        "shape": [corpus.num_docs, corpus.num_words],
        "vocabulary": corpus.vocabulary,
        "ids": corpus.ids,
        "labels": corpus.labels,
        "excerpts": corpus.excerpts,
        "text_settings": None if settings is None else settings.to_json(),
    }
    arrays = {"data": counts.data, "indices": counts.indices, "indptr": counts.indptr}
    write_archive(path, KIND, VERSION, header, arrays)


def load_corpus(path: PathLike) -> Corpus:
    _, header, arrays = read_archive(path, KIND, VERSION)
    try:
        counts = sparse.csr_matrix(
            (arrays["data"], arrays["indices"], arrays["indptr"]), shape=tuple(header["shape"])
        )
        corpus = Corpus.from_counts(
            counts, header["vocabulary"], ids=header["ids"], labels=header["labels"]
        )
        stored, excerpts = header["text_settings"], header.get("excerpts")
        if excerpts is not None and len(excerpts) != corpus.num_docs:
            raise ValueError("its excerpts do not match its documents")
        settings = stored and TextSettings.from_json(stored)
        return replace(corpus, text_settings=settings, excerpts=excerpts)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is a damaged saved corpus ({error})") from error
