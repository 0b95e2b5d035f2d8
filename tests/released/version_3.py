"""The files of format version 3, whose models find their other columns in a table beside them.

`python -m tests.released.version_3` wrote them. Never write them again.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import ppl_topics as pt
from tests.released import cases

SAVED = Path(__file__).parent / "version-3"
MODEL, METHOD = pt.DMR(3, "party"), pt.Gibbs(burn_in=1, thin=1, num_draws=4, chains=2)


def table():
    counts = cases.corpus().counts.toarray()
    texts = [" ".join(f"w{word}" for word in np.repeat(range(len(row)), row)) for row in counts]
    return pd.DataFrame({"said": texts, "party": ["left", "right"] * 12, "stars": range(24)})


def corpus():
    return pt.read_corpus(SAVED / "data" / "table.csv", text_column="said")


def fit(steps, **options):
    return pt.fit(MODEL, corpus(), METHOD, max_steps=steps, tol=0, **options)


def write():
    (SAVED / "data").mkdir(parents=True)
    table().to_csv(SAVED / "data" / "table.csv", index=False)
    fit(cases.CHECKPOINT_STEPS, checkpoint=SAVED / "checkpoint.npz")
    whole = fit(cases.RESUMED_STEPS)
    whole.save(SAVED / "model.npz")
    np.savez_compressed(SAVED / "results.npz", topic_word=whole.topic_word)


if __name__ == "__main__":
    write()
