"""The ``ppl-topics`` command. A command imports JAX only when it runs, so help is quick."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from ppl_topics.cli import (
    crosscheck,
    documents,
    effects,
    evaluate,
    experiments,
    fit,
    name,
    report,
    topics,
    transform,
    words,
)
from ppl_topics.cli.options import with_option_groups
from ppl_topics.cli.output import warn
from ppl_topics.errors import InputError, NonFiniteError

OBJECTS_A_COLLECTION = 200_000
COMMANDS = (
    fit.fit,
    topics.topics,
    words.words,
    words.correlations,
    name.name,
    documents.documents,
    transform.transform,
    effects.effects,
    evaluate.evaluate,
    crosscheck.crosscheck,
    experiments.compare,
    experiments.select,
    experiments.calibrate,
    report.report,
)

app = typer.Typer(
    help="Topic models: PLSA, LDA, DMR, CTM, STM and DTM, in JAX and NumPyro.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in COMMANDS:
    app.command()(with_option_groups(command))


def _print_version(asked: bool) -> None:
    if asked:
        from ppl_topics.runtime.environment import environment

        found = environment()
        print(*(f"{name} {version}" for name, version in found["versions"].items()), sep=", ")
        print(f"device: {found['device']}; kernels: {found['kernels']}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, help="Show the versions and kernels."),
    ] = False,
) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. A user's error is one line on standard error, and a non-zero status."""
    if arguments is None:  # The process is the command's own.
        _collect_garbage_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):  # The terminal's encoding may lack some words.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = warn  # type: ignore[assignment]
            arguments = arguments or sys.argv[1:] or ["--help"]
            status = app(arguments, "ppl-topics", standalone_mode=False)
    except typer.TyperException as error:
        _fail(error.format_message())
    except (InputError, NonFiniteError, OSError, MemoryError) as error:
        _fail(str(error) or type(error).__name__)
    sys.exit(status or 0)


def _collect_garbage_rarely() -> None:
    """Imports make very many objects that last, and each full collection walks them all."""
    gc.set_threshold(OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)  # Python would walk them all again as it ends.


def _fail(message: str) -> NoReturn:
    print(f"error: {' '.join(message.splitlines())}", file=sys.stderr)
    sys.exit(2)
