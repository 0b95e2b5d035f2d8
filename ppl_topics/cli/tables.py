"""Giving a table to the user: in a file, or on standard output."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import ppl_topics as pt
from ppl_topics.cli.output import note, print_json

if TYPE_CHECKING:
    import pandas as pd

TableFile = Annotated[
    Path | None, Option("--out", "-o", help="Write CSV, TSV, XLSX, Parquet or JSON.")
]


def save_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    import pandas as pd

    pt.export_table(pd.DataFrame(map(list, rows), columns=header), path)


def deliver_table(frame: "pd.DataFrame", out: Path | None, as_json: bool) -> None:
    """The table is printed as CSV if it goes nowhere else."""
    from ppl_topics.corpus.exports import records_of, write_delimited

    if out:
        pt.export_table(frame, out)
        note(f"saved {out}")
    if as_json:
        print_json(records_of(frame))
    elif not out:
        write_delimited(frame, sys.stdout)
