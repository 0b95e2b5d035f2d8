"""Kill a checkpointing fit at random moments, and check that each resumes to the same bits.

python benchmarks/kills.py [--kills 20]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import simulate

import ppl_topics as pt

STEPS = 400


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=20)
    kills = parser.parse_args().kills
    corpus, rng = pt.Corpus.from_counts(simulate(500, 1000, 100)), np.random.default_rng(0)
    settings = {"model": pt.LDA(10, 0.1, 0.01), "corpus": corpus, "max_steps": STEPS, "tol": 0}
    unbroken = pt.fit(**settings)
    same = 0
    with tempfile.TemporaryDirectory() as folder:
        corpus.save(source := Path(folder) / "corpus.npz")
        for kill in range(kills):
            checkpoint = Path(folder) / f"{kill}.npz"
            flags = (
                f"-k 10 --alpha 0.1 --beta 0.01 --max-steps {STEPS} --tol 0 --checkpoint-every 0"
            )
            command = [sys.executable, "-m", "ppl_topics", "fit", source, *flags.split()]
            with subprocess.Popen([*command, "--checkpoint", checkpoint]) as process:
                while not checkpoint.exists() and process.poll() is None:
                    time.sleep(0.005)
                time.sleep(rng.uniform(0, 0.8) * unbroken.history.total_seconds)
                process.kill()
            kept = len(pt.load(checkpoint).history)
            resumed = pt.fit(**settings, checkpoint=checkpoint, resume=True)
            same += resumed.posterior == unbroken.posterior
            print(f"killed with {kept} of {STEPS} steps kept; {same} of {kill + 1} are the same")
    sys.exit(same < kills)


if __name__ == "__main__":
    main()
