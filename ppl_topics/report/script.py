"""Python that always parses, made from the descriptions of models, methods and starts."""

import ast
import re
from collections.abc import Iterable, Mapping
from textwrap import indent
from typing import Any

import ppl_topics as pt

# A description holds what has no literal, such as an array, in angle brackets.
_STRING_OR_GAP = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(<[^<>]*>)""")


class Script:
    """Calls in order, below the imports that they need."""

    def __init__(self, dtype: str | None) -> None:
        self._is_float64 = dtype == "float64"
        self._lines: list[str] = []

    def comment(self, text: str) -> None:
        self._lines.append(f"# {text}")

    def assign(self, name: str, function: str, arguments: Iterable[str]) -> None:
        given = [self._as_code(argument) for argument in arguments]
        self._lines += [f"{name} = {function}(", *(indent(f"{one},", "    ") for one in given), ")"]

    def ending_in(self, function: str, arguments: Iterable[str]) -> str:
        self.assign("result", function, arguments)
        body = "\n".join(self._lines)
        names = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
        ours = names & set(dir(pt))
        head = [f"from ppl_topics import {', '.join(sorted(ours))}"]
        if own := sorted(names - ours - {"corpus", "result"}):
            head.append(f"# Define or import your own {', '.join(own)}.")
        if self._is_float64:
            head = ["import jax", *head, "", 'jax.config.update("jax_enable_x64", True)']
        return "\n".join([*head, "", body])

    def _as_code(self, argument: str) -> str:
        """With dots in place of what was only described, and a comment that says so."""
        gaps = [gap for gap in _STRING_OR_GAP.findall(argument) if gap]
        code = _STRING_OR_GAP.sub(lambda found: "..." if found[1] else found[0], argument)
        if _parsed(f"call({code})") is None:
            keyword = re.match(r"(\w+=)?", argument)[0]  # type: ignore[index]
            gaps, code = [argument.removeprefix(keyword)], f"{keyword}..."
        for gap in gaps:
            self.comment(f"In place of the dots, give this again: {' '.join(gap.split())}")
        return code


def keywords(options: Mapping[str, Any]) -> list[str]:
    return [f"{name}={value!r}" for name, value in options.items()]


def arguments_of(description: str) -> dict[str, str]:
    """The text of each keyword argument in a description such as ``LDA(alpha=<array 3>)``."""
    same_length = _STRING_OR_GAP.sub(
        lambda found: "x" * len(found[0].encode()) if found[1] else found[0], description
    )
    return {
        one.arg: description.encode()[one.value.col_offset : one.value.end_col_offset].decode()
        for one in getattr(_parsed(same_length), "keywords", ())
    }


def _parsed(code: str) -> ast.expr | None:
    try:
        return ast.parse(code, mode="eval").body
    except (SyntaxError, ValueError):
        return None
