"""``ppl-topics name``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ppl_topics.cli.destinations import MODEL
from ppl_topics.cli.model_files import load_model
from ppl_topics.cli.options import ModelFile, NumWords
from ppl_topics.cli.output import note, print_topics, topic_records
from ppl_topics.errors import InputError

NAMES_HELP = "Such as 3=war '7=foreign trade'. With nothing after the =, a name is removed."


def name(
    model_file: ModelFile,
    names: Annotated[list[str], Argument(metavar="TOPIC=NAME...", help=NAMES_HELP)],
    out: Annotated[Path | None, Option("--out", "-o", help="Save a named copy instead.")] = None,
    words: NumWords = 10,
) -> None:
    """Name topics, in the model's own file. Every other command then shows the names."""
    from ppl_topics.storage.checkpoints import read_checkpoint

    fit = load_model(model_file, {"--out": (out, MODEL)})
    if out is None and read_checkpoint(model_file):
        raise InputError(f"{model_file} is a checkpoint, and could no longer resume: give --out")
    fit = fit.named(_by_topic(names))
    fit.save(out or model_file)
    note(f"saved {out or model_file}")
    print_topics(topic_records(fit, words))


def _by_topic(entries: list[str]) -> dict[int | str, str | None]:
    names: dict[int | str, str | None] = {}
    for entry in entries:
        topic, equals, name = (part.strip() for part in entry.partition("="))
        if not equals:
            raise InputError(f"{entry!r} is not TOPIC=NAME; quote a name that has spaces")
        if topic in names:
            raise InputError(f"topic {topic} is given two names, {names[topic]!r} and {name!r}")
        names[topic] = name or None
    return names
