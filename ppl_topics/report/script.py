"""Statements as a script, below the imports that they need and a list of what they lack."""

import ast
import builtins
from collections.abc import Iterable
from textwrap import indent, wrap

import ppl_topics as pt
from ppl_topics.expressions import Code

WIDTH = 88
LIBRARIES = {"jax": "import jax", "np": "import numpy as np", "sparse": "from scipy import sparse"}


def script(statements: Iterable[tuple[str, Code]], remarks: Iterable[str] = ()) -> str:
    """Each statement assigns its code to a name, unless that name is empty."""
    lines, used, assigned = [], set[str](), set(dir(builtins))
    for name, (text, missing) in statements:
        try:
            tree = ast.parse(text, mode="eval")
        except (SyntaxError, ValueError):  # The file that held this code was damaged.
            text, missing, tree = "...", (f"{text!r:.80}",), ast.parse("...", mode="eval")
        names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        unknown = names - assigned - used - {*dir(pt), *LIBRARIES}
        missing += tuple(f"the definition or import of {one}" for one in sorted(unknown))
        lines += _comments(f"Missing here: {what}." for what in dict.fromkeys(missing))
        lines.append(f"{name} = " * bool(name) + _broken(text, tree.body))
        used, assigned = used | names - assigned, assigned | {name}
    imports = [line for name, line in LIBRARIES.items() if name in used]
    if ours := sorted(used & set(dir(pt))):
        imports.append(f"from ppl_topics import {', '.join(ours)}")
    return "\n".join([*_comments(remarks), *imports, "", *lines])


def _comments(sentences: Iterable[str]) -> list[str]:
    return [f"# {line}" for sentence in sentences for line in wrap(sentence, WIDTH)]


def _broken(text: str, node: ast.expr) -> str:
    """A long call or dictionary, with each of its arguments or entries on a line of its own."""

    def written(part: ast.AST) -> str:
        return str(ast.get_source_segment(text, part))

    if len(written(node)) <= WIDTH or not isinstance(node, ast.Call | ast.Dict):
        return written(node)
    if isinstance(node, ast.Call):
        ends = f"{written(node.func)}(", ")"
        parts = [_broken(text, one) for one in node.args] + list(map(written, node.keywords))
    else:
        ends = "{", "}"
        entries = zip(node.keys, node.values, strict=True)
        parts = [f"{written(key)}: {written(value)}" for key, value in entries if key]
    return "\n".join([ends[0], *(indent(f"{part},", "    ") for part in parts), ends[1]])
