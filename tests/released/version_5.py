"""The files of model format 5, which hold the factors of CTM, STM and DTM.

`python -m tests.released.version_5` wrote them. Never write them again.
"""

from pathlib import Path

import numpy as np

import ppl_topics as pt
from tests.released import cases, version_3

SAVED = Path(__file__).parent / "version-5"
MODELS = {
    "ctm": pt.CTM(3),
    "stm": pt.STM(3, "party", content="party"),
    "dtm": pt.DTM(3, "stars", periods=3),
}


def fit(name, steps, **options):
    return pt.fit(MODELS[name], version_3.corpus(), max_steps=steps, tol=0, **options)


def write():
    SAVED.mkdir()
    results = {}
    for name in MODELS:
        fit(name, cases.CHECKPOINT_STEPS, checkpoint=SAVED / f"checkpoint-{name}.npz")
        whole = fit(name, cases.RESUMED_STEPS)
        whole.save(SAVED / f"model-{name}.npz")
        results[name] = whole.transform(version_3.corpus())
    np.savez_compressed(SAVED / "results.npz", **results)


if __name__ == "__main__":
    write()
