"""The flags of ``ppl-topics fit`` that say how to train."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import ppl_topics as pt
from ppl_topics.cli.options import Seed
from ppl_topics.errors import InputError


@dataclass(frozen=True)
class TrainingOptions:
    method: Annotated[
        str | None, Option(help="A name, with any settings: cvb0, or em:doc_smoothing=0.1.")
    ] = None
    start: Annotated[str, Option(help="auto, sampled, annealed, random, or a saved model.")] = (
        "auto"
    )
    max_steps: Annotated[int | None, Option(min=1, help="The most steps.")] = None
    tol: Annotated[float | None, Option(help="Stop at this relative change; 0 never.")] = None
    restarts: Annotated[int, Option(min=1, help="Keep the best of this many runs.")] = 1
    seed: Seed = 0
    seed_words: Annotated[
        list[str] | None, Option(help="Name and steer a topic: war=army,navy. Repeatable.")
    ] = None
    checkpoint: Annotated[
        Path | None, Option(help="Keep the progress here; by default beside --out, until done.")
    ] = None
    checkpoint_every: Annotated[float, Option(min=0, help="Seconds between checkpoints.")] = 60
    resume: Annotated[bool, Option("--resume", help="Go on from the checkpoint.")] = False
    stream: Annotated[
        bool, Option("--stream", help="Read a UCI or LDA-C file in parts; --max-steps is passes.")
    ] = False

    def common_keywords(self, checkpoint: Path | None) -> dict[str, Any]:
        from ppl_topics.methods.catalog import parse_method

        if self.resume and checkpoint is None:
            raise InputError("--resume needs the --out or --checkpoint of the fit that stopped")
        return {
            "method": None if self.method is None else parse_method(self.method),
            "start": pt.load(self.start) if Path(self.start).is_file() else self.start.lower(),
            "seed": self.seed,
            "checkpoint": checkpoint,
            "checkpoint_every": self.checkpoint_every,
            "resume": self.resume,
        }

    def loop_keywords(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("max_steps", "tol", "restarts")}

    def check_stream(self) -> None:
        for name in "tol", "restarts", "seed_words":
            if getattr(self, name) != getattr(TrainingOptions, name):
                raise InputError(f"--{name.replace('_', '-')} does not apply to --stream")

    def steer(self, model: Any, corpus: "pt.Corpus") -> "pt.Model":
        """The model with the seed words, if there are any."""
        if not self.seed_words:
            return model
        if "alpha" not in model.parts.priors or isinstance(model.beta, pt.Learned):
            raise InputError("--seed-words needs --model lda, and a --beta that is not learned")
        topics: dict[str, list[str]] = {}
        for flag in self.seed_words:
            name, _, words = flag.partition("=")
            if not words.strip(", "):
                raise InputError(f"--seed-words must look like war=army,navy, not {flag!r}")
            for seed in map(str.split, words.split(",")):
                is_phrase = "_".join(seed).lower() in (corpus.vocabulary or ())
                topics.setdefault(name.strip(), []).extend([" ".join(seed)] if is_phrase else seed)
        beta: dict[str, Any] = {} if model.beta is None else {"beta": model.beta}
        return pt.LDA.seeded(model.num_topics, corpus, topics, alpha=model.alpha, **beta)
