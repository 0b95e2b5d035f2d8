"""A progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ppl_topics import checks

ShowProgress = Callable[[str, int, int], None]  # what is running, steps done, and the most steps


def show_nothing(description: str, done: int, total: int) -> None:
    pass


@contextmanager
def progress_bar(show: bool | None) -> Iterator[ShowProgress]:
    """Yield a function that moves the bar. With ``show=None`` it shows only on a terminal."""
    if not (sys.stderr.isatty() if show is None else checks.flag("progress", show)):
        yield show_nothing
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("compiling", total=None)
        yield lambda description, done, total: bar.update(
            task, description=description, completed=done, total=total
        )
