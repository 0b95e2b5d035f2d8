"""The files of model format 4 and of store format 2, which record the code of their calls.

`python -m tests.released.version_4` wrote them. Never write them again.
"""

from pathlib import Path

import numpy as np

import ppl_topics as pt
from tests.released import cases, version_3

SAVED = Path(__file__).parent / "version-4"
FITS = {
    "lda": (pt.LDA(3), None),
    "dmr": (pt.DMR(3, "party"), None),
    "sparse-samples": (pt.LDA(130), pt.ParallelGibbs(burn_in=1, thin=1, num_draws=4)),
    "own-model": (cases.LogisticTopics(3), None),
}


def fit(name, steps, **options):
    model, method = FITS[name]
    return pt.fit(model, version_3.corpus(), method, max_steps=steps, tol=0, **options)


def compare(store, seeds=2):
    return pt.compare(pt.LDA(3), cases.corpus(), store=store, **cases.COMPARISON | {"seeds": seeds})


def write():
    SAVED.mkdir()
    results = {"perplexity": compare(SAVED / "comparison").to_frame("runs")["perplexity"]}
    for name in FITS:
        fit(name, cases.CHECKPOINT_STEPS, checkpoint=SAVED / f"checkpoint-{name}.npz")
        whole = fit(name, cases.RESUMED_STEPS)
        whole.save(SAVED / f"model-{name}.npz")
        results[name] = whole.transform(version_3.corpus())
    np.savez_compressed(SAVED / "results.npz", **results)


if __name__ == "__main__":
    write()
