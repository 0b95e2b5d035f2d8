"""Results go to standard output, and everything else to standard error."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ppl_topics as pt
from ppl_topics.files import atomic_write

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def note(message: object) -> None:
    print(message, file=sys.stderr)


def warn(message: object, *_: object) -> None:
    note(f"warning: {message}")


def note_saved(*paths: Path | None) -> None:
    for path in filter(None, paths):
        note(f"saved {path}")


def save_picture(figure: "Figure", path: Path) -> None:
    """Its suffix gives the format, and a name that has none is a PNG file."""
    with atomic_write(path) as file:
        figure.savefig(file, format=path.suffix.lower()[1:] or "png", dpi=150)


def print_json(result: Any) -> None:
    is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    print(json.dumps(result, ensure_ascii=not is_unicode, indent=2, allow_nan=False))


def print_result(result: "pt.Comparison | pt.Calibration | pt.CrossCheck", as_json: bool) -> None:
    return print_json(result.to_dict()) if as_json else print(result)


def deliver_table(frame: "pd.DataFrame", out: Path | None, as_json: bool) -> None:
    """The table is printed as CSV if it goes nowhere else."""
    from ppl_topics.corpus.exports import records_of, write_delimited

    if out:
        pt.export_table(frame, out)
        note_saved(out)
    if as_json:
        print_json(records_of(frame))
    elif not out:
        write_delimited(frame, sys.stdout)


def topic_records(fit: "pt.Fit", count: int, **ranking: Any) -> list[dict[str, Any]]:
    words = fit.top_words(count, **ranking)
    rows = zip(fit.topic_names, fit.topic_shares.tolist(), words, strict=True)
    return [
        {"topic": topic, "name": name, "share": share, "words": best}
        for topic, (name, share, best) in enumerate(rows)
    ]


def print_topics(records: list[dict[str, Any]]) -> None:
    for record in records:
        print(f"{record['topic']:3d} {record['share']:6.1%}  {name_and_words(record)}")


def name_and_words(record: dict[str, Any]) -> str:
    name = "" if record["name"] == str(record["topic"]) else f"{record['name']}: "
    return name + " ".join(record["words"])
