"""Results go to standard output, and everything else to standard error."""

import json
import sys
from typing import Any

import ppl_topics as pt


def note(message: object) -> None:
    print(message, file=sys.stderr)


def warn(message: object, *_: object) -> None:
    note(f"warning: {message}")


def print_json(result: Any) -> None:
    is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    print(json.dumps(result, ensure_ascii=not is_unicode, indent=2, allow_nan=False))


def topic_records(fit: "pt.Fit", words: list[list[str]]) -> list[dict[str, Any]]:
    return [
        {"topic": topic, "name": name, "share": share, "words": words[topic]}
        for topic, (name, share) in enumerate(
            zip(fit.topic_names, fit.topic_shares.tolist(), strict=True)
        )
    ]


def print_topics(records: list[dict[str, Any]]) -> None:
    for record in records:
        print(f"{record['topic']:3d} {record['share']:6.1%}  {name_and_words(record)}")


def name_and_words(record: dict[str, Any]) -> str:
    name = "" if record["name"] == str(record["topic"]) else f"{record['name']}: "
    return name + " ".join(record["words"])
