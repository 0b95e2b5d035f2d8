"""Kill checkpointing fits at random moments, and check that each resumes to the same bits.

python benchmarks/kills.py [--kills 20] [--only gibbs stream]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from common import simulate

import ppl_topics as pt
from ppl_topics.corpus.archive import read_archive
from ppl_topics.storage.models import FORMAT_VERSION

# Each kind of fit, in turn. The stream's file has three parts.
FLAGS = {
    "default": "--max-steps 300 --tol 0",
    "stream": "--stream --max-steps 8",
    "gibbs": "--method gibbs --max-steps 300",
    "parallel-gibbs": "--method parallel-gibbs:chains=2 --max-steps 400",
    "restarts": "--model plsa --restarts 3 --max-steps 150 --tol 0",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--only", nargs="+", choices=FLAGS, default=list(FLAGS))
    options, rng = parser.parse_args(), np.random.default_rng(0)
    same, unbroken = 0, {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pt.Corpus.from_counts(simulate(9000, 500, 20)).write(folder / "corpus.uci")
        for kill, kind in enumerate(islice(cycle(options.only), options.kills)):
            if kind not in unbroken:
                unbroken[kind] = finish(kind, folder / f"{kind}.npz")
            out, wanted = folder / f"{kill}.npz", unbroken[kind]
            kept = run_and_kill(kind, out, rng.uniform(0, 0.8) * len(wanted.history), rng)
            resumed = finish(kind, out, "--resume")
            same += (resumed.posterior, resumed.model) == (wanted.posterior, wanted.model) and (
                np.array_equal(resumed.history.objective, wanted.history.objective)
            )
            steps = f"{kept} of {len(wanted.history)} steps kept"
            print(f"{kind}: killed with {steps}; {same} of {kill + 1} are the same", flush=True)
    sys.exit(same < options.kills)


def command(kind: str, out: Path, *more: str) -> list[str | Path]:
    given = [out.with_name("corpus.uci"), "-k", "10", *FLAGS[kind].split(), "--out", out, *more]
    return [sys.executable, "-m", "ppl_topics", "fit", *given]


def finish(kind: str, out: Path, *more: str) -> pt.Fit:
    ended = subprocess.run(command(kind, out, *more), capture_output=True, text=True)
    if ended.returncode:
        sys.exit(ended.stderr)
    return pt.load(out)


def is_complete(checkpoint: Path) -> bool:
    return read_archive(checkpoint, "model", FORMAT_VERSION)[1]["checkpoint"]["complete"]


def run_and_kill(kind: str, out: Path, after_steps: float, rng: np.random.Generator) -> int:
    """The steps that the checkpoint holds. It is written so often that kills land in writes."""
    checkpoint, quiet = Path(f"{out}.checkpoint"), subprocess.DEVNULL
    arguments = command(kind, out, "--checkpoint-every", "0")
    with subprocess.Popen(arguments, stdout=quiet, stderr=quiet) as process:
        while process.poll() is None and not (
            checkpoint.exists() and len(pt.load(checkpoint).history) > after_steps
        ):
            time.sleep(0.005)
        time.sleep(rng.uniform(0, 0.02))
        process.kill()
    if not out.exists() and not is_complete(checkpoint):
        return len(pt.load(checkpoint).history)
    if after_steps < 1:
        sys.exit(f"the {kind} fit ends before it can be killed")
    for ended in out, checkpoint:
        ended.unlink(missing_ok=True)
    return run_and_kill(kind, out, after_steps / 2, rng)


if __name__ == "__main__":
    main()
