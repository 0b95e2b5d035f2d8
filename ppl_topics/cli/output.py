"""Results go to standard output, and everything else to standard error."""

import json
import sys
from typing import Any

import ppl_topics as pt


def note(message: object) -> None:
    print(message, file=sys.stderr)


def print_json(result: Any) -> None:
    print(json.dumps(result, ensure_ascii=False, indent=2, allow_nan=False))


def topic_records(fit: "pt.Fit", words: list[list[str]]) -> list[dict[str, Any]]:
    return [
        {"topic": topic, "share": share, "words": words[topic]}
        for topic, share in enumerate(fit.topic_shares.tolist())
    ]


def print_topics(records: list[dict[str, Any]]) -> None:
    for record in records:
        print(f"{record['topic']:3d} {record['share']:6.1%}  {' '.join(record['words'])}")
