"""``ppl-topics fit``."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

import ppl_topics as pt
from ppl_topics.cli.destinations import MODEL, check_outputs
from ppl_topics.cli.model_files import save_model
from ppl_topics.cli.options import (
    AsJson,
    CorpusOptions,
    ModelOptions,
    NumWords,
    Seed,
    Source,
    parse_method,
)
from ppl_topics.cli.output import note, print_json, print_topics, topic_records, warn
from ppl_topics.errors import InputError

INTERRUPTED = 130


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

    def steer(self, model: Any, corpus: "pt.Corpus") -> "pt.Model":
        """The model with the seed words, if there are any."""
        if not self.seed_words:
            return model
        if {*model.parts.priors} != {"alpha", "beta"} or isinstance(model.beta, pt.Learned):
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


def fit(
    source: Source,
    model_options: ModelOptions,
    training: TrainingOptions,
    corpus_options: CorpusOptions,
    out: Annotated[Path | None, Option("--out", "-o", help="Save the model here.")] = None,
    save_metadata: Annotated[
        list[str] | None, Option(help="Also save this column. Repeatable.")
    ] = None,
    words: NumWords = 10,
    as_json: AsJson = False,
) -> None:
    """Fit a topic model, and print its topics."""
    if save_metadata and not out:
        raise InputError("--save-metadata would do nothing without --out")
    inputs = source, corpus_options, training.start
    check_outputs({"--out": (out, MODEL)}, *inputs)
    passing_checkpoint = Path(f"{out}.checkpoint") if out and not training.checkpoint else None
    checkpoint = training.checkpoint or passing_checkpoint
    check_outputs({"--checkpoint": (checkpoint, MODEL)}, *inputs)
    try:
        # The warnings are printed below the topics, where they will be seen.
        with warnings.catch_warnings(action="ignore", category=pt.FitWarning):
            model = model_options.declare()
            result = _train(source, model, training, corpus_options, checkpoint, save_metadata)
    except pt.Interrupted as interruption:
        so_far = interruption.fit
        _show(so_far, words, as_json)
        is_kept = checkpoint and checkpoint.exists()
        kept = f"{checkpoint} holds them, and --resume goes on" if is_kept else "no checkpoint"
        note(f"interrupted after {len(so_far.history)} steps: {kept}")
        if out and not out.exists():  # An unfinished model never replaces an earlier one.
            save_model(so_far, out, save_metadata)
            note(f"saved the unfinished model {out}")
        raise Exit(INTERRUPTED) from None
    note(f"{result.status}: {result.history}")
    if out:
        save_model(result, out, save_metadata)
        note(f"saved {out}")
    if passing_checkpoint:
        passing_checkpoint.unlink(missing_ok=True)
    _show(result, words, as_json)
    for message in result.warnings:
        warn(message)


def _train(
    source: str,
    model: Any,
    training: TrainingOptions,
    corpus_options: CorpusOptions,
    checkpoint: Path | None,
    to_save: list[str] | None,
) -> "pt.Fit":
    from ppl_topics.storage.models import requested_columns

    if training.resume and checkpoint is None:
        raise InputError("--resume needs the --out or --checkpoint of the fit that stopped")
    start = training.start
    keywords: dict[str, Any] = {
        "method": parse_method(training.method),
        "start": pt.load(start) if Path(start).is_file() else start.lower(),
        "seed": training.seed,
        "checkpoint": checkpoint,
        "checkpoint_every": training.checkpoint_every,
        "resume": training.resume,
    }
    if training.stream:
        for name in "tol", "restarts", "seed_words":
            if getattr(training, name) != getattr(TrainingOptions, name):
                raise InputError(f"--{name.replace('_', '-')} does not apply to --stream")
        requested_columns(to_save, None)
        parts = corpus_options.stream(source)
        note(parts)
        return pt.fit_stream(model, parts, passes=training.max_steps or 1, **keywords)
    keywords |= {name: getattr(training, name) for name in ("max_steps", "tol", "restarts")}
    earlier = checkpoint if training.resume and checkpoint else Path(start)
    corpus = corpus_options.continuing(earlier).read(source)
    requested_columns(to_save, corpus.metadata)  # A misspelt name is refused before training.
    return pt.fit(training.steer(model, corpus), corpus, **keywords)


def _show(result: "pt.Fit", words: int, as_json: bool) -> None:
    topics = topic_records(result, words)
    if not as_json:
        return print_topics(topics)
    history = result.history
    return print_json(
        {
            "status": result.status,
            "warnings": result.warnings,
            "steps": len(history),
            "objective_name": history.objective_name,
            "objective": history.objective[-1],
            "seconds": history.total_seconds,
            "compile_seconds": history.compile_seconds,
            "settings": result.settings,
            "topics": topics,
        }
    )
