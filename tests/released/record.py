"""Record what the installed release saves: python -m tests.released.record FOLDER

Run it with the first release installed to remake ``version-1``.
"""

import json
import sys
from pathlib import Path

import numpy as np

import ppl_topics as pt
from tests.released import cases


def write_json(path, content):
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in content.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def record(folder):
    folder.mkdir()
    results = {}
    for name in cases.FITS:
        cases.fit(name, cases.CHECKPOINT_STEPS, checkpoint=folder / f"checkpoint-{name}.npz")
        fit = cases.fit(name, cases.RESUMED_STEPS)
        fit.save(folder / f"model-{name}.npz")
        results |= {f"{name} topic_word": fit.topic_word, f"{name} doc_topic": fit.doc_topic}
        results[f"{name} transform"] = fit.transform(cases.new_documents())
    cases.text_corpus().save(folder / "corpus.npz")
    for name, result in {
        "comparison": pt.compare(
            pt.LDA(3), cases.corpus(), store=folder / "comparison", **cases.COMPARISON
        ),
        "selection": pt.select(
            pt.PLSA, cases.corpus(), store=folder / "selection", **cases.SELECTION
        ),
    }.items():
        write_json(folder / f"{name}.json", result.to_dict())
    np.savez(folder / "results.npz", **results)


if __name__ == "__main__":
    record(Path(sys.argv[1]))
