"""The words and signs of a formula, which its grammar takes one at a time."""

from typing import NamedTuple

import regex

from ppl_topics.errors import InputError

_TOKEN = regex.compile(
    r"""\s*(?:
        `(?P<quoted>[^`]+)`
      | (?P<text>'(?:\\.|[^'\\])*' | "(?:\\.|[^"\\])*")
      | (?P<date>[0-9]{4}-[0-9][0-9]?-[0-9][0-9]? (?![\w.]))
      | (?P<number>(?:[0-9][0-9_]*\.?[0-9_]* | \.[0-9]+) (?:[eE][-+]?[0-9]+)? (?![\w.]))
      | (?P<name>[\w.]+)
      | (?P<sign>\*\* | // | [<>=!]= | %in% | \S)
    )""",
    regex.VERBOSE | regex.DOTALL,
)


class Token(NamedTuple):
    """``kind`` is quoted, text, date, number, name, sign or end. ``place`` counts from 0."""

    kind: str
    text: str
    place: int


class Tokens:
    """A formula, and how far it has been read."""

    def __init__(self, formula: str) -> None:
        self.formula, self.taken = formula, 0
        self._tokens = [
            Token(kind := str(found.lastgroup), found[kind], found.start(kind))
            for found in _TOKEN.finditer(formula.rstrip())
        ]

    def peek(self, ahead: int = 0) -> Token:
        place = self.taken + ahead
        end = Token("end", "", len(self.formula))
        return self._tokens[place] if place < len(self._tokens) else end

    def take(self) -> Token:
        self.taken += 1
        return self.peek(-1)

    def is_sign(self, *signs: str, ahead: int = 0) -> bool:
        return self.peek(ahead).kind == "sign" and self.peek(ahead).text in signs

    def take_sign(self, *signs: str) -> str | None:
        """The next token, if it is one of these signs."""
        return self.take().text if self.is_sign(*signs) else None

    def unexpected(self) -> InputError:
        """The error for a next token that has no place where it stands."""
        token = self.peek()
        if self.is_sign("~", "|"):
            return InputError(
                f"give only the right side of a formula, with no | in it, not {self.formula!r:.80}"
            )
        cause = f"{token.text!r:.40} is out of place at character {token.place + 1}"
        return InputError(
            f"cannot read the formula {self.formula!r:.80}: "
            f"{'it ends too soon' if token.kind == 'end' else cause} "
            "(a name with spaces or signs goes between backticks)"
        )
