"""The files that the release, commit 62ba2ea, saved. Its models are of format version 2.

`python -m tests.released.release` wrote them, with that commit installed. Never write them again.
"""

from pathlib import Path

import numpy as np

import ppl_topics as pt
from tests.released import cases
from tests.released.examples.new_method import SparseEM
from tests.released.examples.prodlda import ProdLDA
from tests.released.record import write_json

SAVED = Path(__file__).parent / "release"
FITS = {
    **{
        name: cases.FITS[name]
        for name in ("em", "tempered-em", "online-vb", "cvb0", "gibbs", "svi")
    },
    "many-topics": (pt.LDA(130), pt.Gibbs(burn_in=1, thin=1, num_draws=4)),
    "default": (pt.LDA(3), None),
    "own-method": (pt.LDA(3, 0.1, 0.01), SparseEM()),
    "own-model": (ProdLDA(3, hidden=20), None),
}


def fit(name, steps, **options):
    model, method = FITS[name]
    return pt.fit(model, cases.corpus(), method, max_steps=steps, tol=0, **options)


def compare(store, seeds=2):
    return pt.compare(pt.LDA(3), cases.corpus(), store=store, **cases.COMPARISON | {"seeds": seeds})


def write():
    SAVED.mkdir()
    results = {}
    for name in FITS:
        fit(name, cases.CHECKPOINT_STEPS, checkpoint=SAVED / f"checkpoint-{name}.npz")
        whole = fit(name, cases.RESUMED_STEPS)
        whole.save(SAVED / f"model-{name}.npz")
        results[f"{name} topic_word"] = whole.topic_word
        results[f"{name} transform"] = whole.transform(cases.new_documents())
    np.savez_compressed(SAVED / "results.npz", **results)
    write_json(SAVED / "comparison.json", compare(SAVED / "comparison").to_dict())


if __name__ == "__main__":
    write()
