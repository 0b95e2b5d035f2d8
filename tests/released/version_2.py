"""The files of format version 2, which use what version 1 could not hold.

`python -m tests.released.version_2` wrote them. Never write them again.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import ppl_topics as pt
from tests.released import cases

SAVED = Path(__file__).parent / "version-2"
FITS = {
    "default": (pt.LDA(3), None),
    "chains": (pt.LDA(3), pt.ParallelGibbs(burn_in=1, thin=1, num_draws=4, chains=2)),
    "dmr": (pt.DMR(3, "party + date"), None),
}
NAMES = ["war", "1", "foreign trade"]


def corpus():
    dates = pd.date_range("2000-01-01", periods=24, freq="MS", tz="UTC").as_unit("s")
    known = {"party": pd.Categorical(["left", "right"] * 12), "date": dates, "stars": range(24)}
    return cases.corpus().with_metadata(known)


def text_corpus():
    texts = ["Taxes in the United States", "The United States taxed banks", "A bank's tax"]
    settings = pt.TextSettings(stem=True, extra_stop_words=["bank's"], rules=2)
    return pt.Corpus.from_texts(texts, settings=settings, metadata={"note": ["=1", None, "é"]})


def fit(name, steps, **options):
    model, method = FITS[name]
    return pt.fit(model, corpus(), method, max_steps=steps, tol=0, **options)


def write():
    SAVED.mkdir()
    corpus().save(SAVED / "corpus.npz")
    text_corpus().save(SAVED / "text-corpus.npz")
    results = {}
    for name in FITS:
        fit(name, cases.CHECKPOINT_STEPS, checkpoint=SAVED / f"checkpoint-{name}.npz")
        whole = fit(name, cases.RESUMED_STEPS).named(NAMES)
        whole.save(SAVED / f"model-{name}.npz")
        results[f"{name} topic_word"] = whole.topic_word
        results[f"{name} transform"] = whole.transform(corpus().subset([2, 1]))
    np.savez_compressed(SAVED / "results.npz", **results)


if __name__ == "__main__":
    write()
